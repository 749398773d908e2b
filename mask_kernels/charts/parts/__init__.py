"""What the charts are made of: style, marks, display, explorers, and thinning of long curves."""
