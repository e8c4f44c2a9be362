"""The run loop, and its ways to pass many rounds at once."""
