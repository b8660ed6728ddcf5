"""What the end-to-end tests are made of: the real binary, and servers of their own on loopback."""
