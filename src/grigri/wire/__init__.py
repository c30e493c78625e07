"""The requests and replies that cross the API, and the connection that carries them."""
