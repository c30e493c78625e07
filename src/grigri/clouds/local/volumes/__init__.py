"""The storage pool `local`: folders of the host that outlive the machines that mount them."""
