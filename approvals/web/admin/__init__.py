"""The pages under Admin, with the stop switch."""
