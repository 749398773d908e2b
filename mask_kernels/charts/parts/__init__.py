"""What the charts are made of: style, display, explorers, and thinning of long curves."""
