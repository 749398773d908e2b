"""Runs an image on many inputs at once, in vector lanes, and gives the leakage that Unicorn would.

Nothing here is public: `campaign` is the way in. Its modules need the extra `board`.
"""
