"""The command `sparkedge`. It edits a project's inventory and runs the collection's playbooks."""
