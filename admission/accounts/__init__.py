"""What each role may do, and which sign-ins count."""
