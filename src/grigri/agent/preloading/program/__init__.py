"""The fork server, which the charm's own Python runs. That may be as old as 3.8.

The agent copies this package beside the charm, so it imports nothing else of grigri's. It runs as
`sitecustomize`, before Python opens the charm's script. A fork returns from there, and Python then
runs the script, prints its traceback and exits just as it would have.
"""
