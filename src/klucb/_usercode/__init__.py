"""The one door for users' functions and objects: calling, copying, seeding and sending them."""
