# Where grigri differs from juju.yaml on purpose. Each key is the first cell of a row in
# docs/reference/compatibility.md, which gives the reason. Under it are the places where that shows:
# the variable or command, the step and Juju's answer (any, if left out), and a pattern for what
# grigri gives, or the hook that it lacks.

"`JUJU_AGENT_SOCKET_ADDRESS`":
- {key: $JUJU_AGENT_SOCKET_ADDRESS, grigri: "/var/lib/juju/agents/machine-?/agent.socket"}
"`PATH`":
- {key: $PATH, grigri: "/var/lib/juju/tools/UNIT:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"}
"`state-get` and `secret-ids` with nothing to give, in JSON":
- {key: state-get --format json, juju: "null", grigri: "{}"}
- {key: secret-ids --format json, juju: "null", grigri: "[[]]"}
"`status-get` after `status-set` in one hook":
- {step: status, key: status-get --include-data, grigri: "message: needs a client\nstatus: blocked\n*"}
"`opened-ports` after a `close-port` for other endpoints than the port was opened for":
- {step: "ports and state, once committed", key: opened-ports --endpoints, grigri: "*80/tcp (admin, sql)*"}
- {step: closing ports, key: opened-ports, grigri: ""}
"`secret-get --label LABEL KEY`":
- {step: read a secret, key: secret-get --label theirs password, grigri: "one"}
"`secret-get --label` after access is revoked":
- {step: read a revoked secret, key: secret-get --label theirs, grigri: "exit 1: *not found"}
"`secret-get` after `secret-remove` in one hook":
- {step: remove a secret, key: secret-get --label brief, grigri: "exit 1: *not found"}
"`secret-changed` after a unit first reads a secret that has several revisions":
- {step: tools of a new leader, key: hook, lacks: secret-changed}
"`resource-get` for a name that the charm lacks":
- {step: tools of a unit, key: resource-get missing, grigri: "exit 1: *unrecognized resource*"}
"`action-get` under `exec`":
- {step: tools of a unit, key: action-get, grigri: "command: *\ntimeout: 300000000000"}
"`goal-state` on a subordinate":
- {step: tools of a subordinate, key: goal-state --format json, grigri: '{"units":{"side/0":*'}
"`run` with a parameter that is not valid":
- {step: action with a bad parameter, key: hook, grigri: command}
