---
# Two Sparks and an edge: changes under clients that never pause, a split fleet, a lost host and a rebuilt one.
{}
