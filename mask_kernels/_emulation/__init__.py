"""Runs a firmware image from reset in Unicorn, and models its cycles and its leakage.

Nothing here is public: the virtual board is the way in. Its modules need the extra `board`.
"""
