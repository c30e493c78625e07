name: files
summary: Keeps a folder for uploads
description: The buggy one has a hook that cannot run twice.
