"""The methods of the clients, by subject."""
