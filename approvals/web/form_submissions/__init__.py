"""Forms that are sent twice, or after the sign-in has ended. No view or template needs to know of either."""
