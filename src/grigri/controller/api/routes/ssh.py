"""What users may ask about SSH keys, manual hosts and shells, and what agents report of them."""

from grigri.controller.handlers.ssh import find_shell
from grigri.controller.route import routes
from grigri.controller.workers import manual_hosts
from grigri.operations.machines import ssh, ssh_keys

ROUTES = [
    *routes("read", ssh_keys.list_ssh_keys, writes=False),
    *routes("write", manual_hosts.introduce_host, writes=True),
    *routes("admin", ssh_keys.add_ssh_keys, ssh_keys.remove_ssh_keys, writes=True),
    *routes("admin", find_shell, ssh.await_ssh_key, writes=False),
    *routes("agent", ssh.report_keys, writes=True),
]
