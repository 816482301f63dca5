"""Random missions, and the judge of what their servers saw. See test_chaos.py."""
