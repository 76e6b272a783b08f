"""Work on the installation as a whole: admin changes, setup, key rotation, backups and monitoring."""
