# Where grigri differs from juju.jsonl on purpose. Each key is the first cell of a row in
# docs/reference/compatibility.md, which gives the reason. Under it are the places where that shows,
# if the model shows it. Each has regular expressions for the start of the command, the path of the
# key and the two values, and names the client if only one of the two prints it.

Keys that Juju lacks, or has in only one format:
- {client: grigri, command: status|machines|show-machine, key: '.*\.juju-status\.release', juju: <absent>}
- {client: grigri, command: controllers|show-controller, key: '.*\.(\w+-)?uuid|.*\.(unit-count|active|total)', juju: <absent>}
- {client: grigri, command: models, key: 'models\.\d\.(users|machines|machine-count|unit-count)', juju: <absent>}
- {client: grigri, command: find-offers, key: '.*\.description', juju: <absent>}
- {client: grigri, command: secrets, key: '<secret>\.access', juju: <absent>}
- {client: grigri, command: show-space, key: '.*\.space-(id|name)', juju: <absent>}
- {client: grigri, command: storage --filesystem, key: storage, juju: <absent>}
Empty values:
- {client: grigri, command: show-status-log, key: '0\.message', juju: <absent>, grigri: ""}
- {client: grigri, juju: <nothing>|<absent>|null, grigri: '\[\]|{}|{"resources": \[\]}'}
Times in YAML:
- {client: grigri, juju: <YAML time>, grigri: <(RFC 3339|ISO) time>}
Large numbers in YAML:
- {client: grigri, command: operations|show-operation, juju: 3e\+11, grigri: "300000000000"}
"`sla` in `models`, and the `scope` of a relation to an offer":
- {command: models|status -m, key: 'models\.\d\.sla|.*\.backend\.0\.scope', juju: <absent>}
"`can-upgrade-to`, and `updates` in `resources`": []
"`charm-profile`, `lxd-profiles`": []
"`ha-primary`, `mongo-version`, `agent-git-commit`, `sla-owner`, `workload-context`":
- {key: '.*\.(mongo-version|sla-owner|workload-context)', grigri: <absent>}
"A credential's `validity-check`": []
"A machine's `display-name` and `dns-nameservers`; a subnet's provider ids, `zones` and `vlan-tag`": []
"A manual machine's `instance-id`":
- {key: '.*\.instance-id', juju: 'manual:<host \d>', grigri: 'manual:<host \d>:\w{8}'}
The controller's machine:
- {command: controllers, key: '.*\.machine-count', juju: "3", grigri: "2"}
- {client: juju, command: controllers, key: '.*\.controller-machines', grigri: <absent>}
- {command: show-controller, key: 'compared\.(controller-machines.*|models\.controller\.\w+-count)'}
Clouds:
- {command: clouds --client, client: grigri, key: local, juju: <absent>}
- {key: '(.*\.)?regions?', juju: <absent>, grigri: 'default|{"default": {}}'}
- {client: grigri, command: clouds|show-cloud, key: '(.*\.)?auth-types', juju: '\["empty"\]', grigri: <absent>}
- {command: credentials --controller, key: controller-credentials, grigri: <absent>}
- {command: models|show-model, key: '.*\.credential(\.name)?', grigri: '<absent>|.*empty.*'}
"`controller-config`":
- {command: controller-config, key: '.*(txn|mongo|snap|numa|tracing).*|state-port', grigri: <absent>}
- {command: controller-config, key: '(audit-log|http-server|model-logfile|ssh)-.*', grigri: <absent>}
- command: controller-config
  key: api-port-open-delay|idle-connection-timeout|max-agent-state-size|max-debug-log-duration|metering-url|migration-agent-wait-time
  grigri: <absent>
- {command: controller-config, key: agent-log-rate|api-address|audit-log-max-age|max-(charm|relation-data|resource)-size, juju: <absent>}
- {command: controller-config, key: agent-logfile-max-size, grigri: 10M}
"`model-config`, `model-defaults`":
- command: model-(config|defaults)
  key: authorized-keys|boot-timeout|extra-info|kvm-emulation|name|preload-hooks|project|storage-default-\w+-source|substitute-host-base|type|uuid|vpc-id
  juju: <absent>
- command: model-(config|defaults)
  key: (container-networking-method|disable-telemetry|enable-os-upgrade|logging-config|lxd-snap-channel|transmit-vendor-metrics)\.\w+|resource-tags\.[Ss]ource
- {command: model-config, key: default-series, grigri: <absent>}
"An application's `constraints`":
- {key: '(.*\.)?arch', juju: amd64, grigri: <absent>}
- {key: '.*\.constraints', juju: 'arch=amd64|{"arch": "amd64"}', grigri: <absent>}
"A filesystem's `size` and `provider-id`":
- {key: '.*0/0\.size', juju: <size>, grigri: "1"}
- {key: '.*0/0\.provider-id', juju: filesystem-0-0, grigri: 0/0}
"Storage in `status --utc`":
- {client: grigri, command: status --utc, key: 'storage\..*\.since', juju: <local time>, grigri: <ISO time>}
"A consumed offer's `url`":
- {command: status -m, key: '.*\.url', grigri: admin/work\.reports}
"An offer's `users`":
- {key: '.*\.everyone@external', grigri: <absent>}
"A disabled user's `access`":
- {client: grigri, command: show-user eve|users, key: '(2\.)?access', juju: "", grigri: login}
"`operations`":
- {command: operations, key: 15|17, juju: <absent>}
- {command: operations, key: '[58]\.(action|tasks\.\d+\.name)'}
"A task's `stdout` and `stderr`":
- {command: show-operation 15, key: '.*\.std(out|err)', juju: "", grigri: <absent>}
- {command: debug-log, key: "", grigri: 'unit-db-0: <clock> WARNING unit\.db/0\.juju-log started\\n'}
"`show-action`":
- {client: grigri, command: show-action, grigri: 'Writes a dump.*minimum: 1.*Required: file.*'}
"A secret's `checksum`":
- {command: show-secret .* --revision 1, key: '<secret>\.checksum'}
"`supported-features`":
- {command: show-model, key: 'work\.supported-features\.0\.description'}
"`show-status-log`":
- {command: show-status-log web/0, key: "", grigri: '\[{"message": "needs a name"[^{]*'}
- {command: show-status-log broken/0, key: '0\.data', grigri: <absent>}
"`export-bundle`":
- {command: export-bundle, key: '0\.saas|1\..*\.acl', grigri: <absent>}
- {command: export-bundle, key: '0\.relations', grigri: '\[\["sidecar:host", "web:juju-info"\], \["web:backend", "db:sql"\]\]'}
- {client: grigri, command: export-bundle, key: '.*\.(charm|resources)', grigri: '.*sha256:.*'}
- {command: export-bundle, key: '0\.applications\.web\.(constraints|storage\.data)', grigri: 'cores=1 mem=1024M|rootfs,1M'}
