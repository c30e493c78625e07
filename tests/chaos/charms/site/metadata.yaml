name: site
summary: Serves a folder over HTTP
description: The buggy one has a service that does not survive a reboot.
