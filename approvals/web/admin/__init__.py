"""The pages under Admin, with the stop switch and its banners."""
