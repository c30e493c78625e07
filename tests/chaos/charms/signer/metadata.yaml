name: signer
summary: Its leader signs with a key that is made once
description: The buggy one keeps that key only on the leader.
