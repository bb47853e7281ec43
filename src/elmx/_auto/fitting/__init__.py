"""One fit: trying members, blending them, and what is learned from the held-out rows."""
