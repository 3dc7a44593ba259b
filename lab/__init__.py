"""Container hosts on which the collection runs with everything real but the GPU. See docs/contributing."""
