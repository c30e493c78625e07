"""The process on each machine that chooses hooks, runs them and serves their tools."""
