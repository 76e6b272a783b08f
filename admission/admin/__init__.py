"""The changes that an admin can make to the installation, and the rules for them."""
