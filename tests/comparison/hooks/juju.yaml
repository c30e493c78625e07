# What Juju 3.6.26 did in scenario.yaml, as written by live/test_hooks.py.
# Under each step are lanes of hooks (see transcript.py). A hook shows only what has changed since
# the last of its kind above it: `exec`, a relation's hook, or any other. null means absent.
deploy:
  db/0:
  - hook: install
    $APT_LISTCHANGES_FRONTEND: none
    $CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $CLOUD_API_VERSION: ''
    $DEBIAN_FRONTEND: noninteractive
    $JUJU_AGENT_SOCKET_ADDRESS: /var/lib/juju/agents/UNIT/agent.socket
    $JUJU_AGENT_SOCKET_NETWORK: unix
    $JUJU_API_ADDRESSES: CONTROLLER:17070
    $JUJU_AVAILABILITY_ZONE: ''
    $JUJU_CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $JUJU_CHARM_FTP_PROXY: ''
    $JUJU_CHARM_HTTPS_PROXY: ''
    $JUJU_CHARM_HTTP_PROXY: ''
    $JUJU_CHARM_NO_PROXY: 127.0.0.1,localhost,::1
    $JUJU_CONTEXT_ID: ID
    $JUJU_DISPATCH_PATH: hooks/HOOK
    $JUJU_HOOK_NAME: HOOK
    $JUJU_MACHINE_ID: '0'
    $JUJU_MODEL_NAME: work
    $JUJU_MODEL_UUID: UUID
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_SLA: unsupported
    $JUJU_UNIT_NAME: db/0
    $JUJU_VERSION: 3.6.26
    $LANG: C.UTF-8
    $PATH: /var/lib/juju/tools/UNIT:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    $TERM: tmux-256color
    pwd: /var/lib/juju/agents/UNIT/charm
    umask: '0022'
    id -un: root
    cat release: '1'
    is-leader: 'True'
    config-get --format json: '{"count":1}'
    leader-get --format json: '{}'
    state-get --format json: 'null'
    opened-ports --format json: '[]'
    storage-list --format json: '[]'
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
  - hook: ring-relation-created
    $APT_LISTCHANGES_FRONTEND: none
    $CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $CLOUD_API_VERSION: ''
    $DEBIAN_FRONTEND: noninteractive
    $JUJU_AGENT_SOCKET_ADDRESS: /var/lib/juju/agents/UNIT/agent.socket
    $JUJU_AGENT_SOCKET_NETWORK: unix
    $JUJU_API_ADDRESSES: CONTROLLER:17070
    $JUJU_AVAILABILITY_ZONE: ''
    $JUJU_CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $JUJU_CHARM_FTP_PROXY: ''
    $JUJU_CHARM_HTTPS_PROXY: ''
    $JUJU_CHARM_HTTP_PROXY: ''
    $JUJU_CHARM_NO_PROXY: 127.0.0.1,localhost,::1
    $JUJU_CONTEXT_ID: ID
    $JUJU_DISPATCH_PATH: hooks/HOOK
    $JUJU_HOOK_NAME: HOOK
    $JUJU_MACHINE_ID: '0'
    $JUJU_MODEL_NAME: work
    $JUJU_MODEL_UUID: UUID
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: ''
    $JUJU_SLA: unsupported
    $JUJU_UNIT_NAME: db/0
    $JUJU_VERSION: 3.6.26
    $LANG: C.UTF-8
    $PATH: /var/lib/juju/tools/UNIT:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    $TERM: tmux-256color
    pwd: /var/lib/juju/agents/UNIT/charm
    umask: '0022'
    id -un: root
    cat release: '1'
    is-leader: 'True'
    config-get --format json: '{"count":1}'
    leader-get --format json: '{}'
    state-get --format json: 'null'
    opened-ports --format json: '[]'
    storage-list --format json: '[]'
    relation-ids --format json: '["ring:0"]'
    relation-list --format json: '[]'
    relation-list --app: db
    relation-get --format json: '{}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  - hook: leader-elected
    status-get --format json --include-data: null
  - hook: config-changed
  - hook: start
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
tools of a unit:
  db/0:
  - hook: exec
    $APT_LISTCHANGES_FRONTEND: none
    $CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $CLOUD_API_VERSION: ''
    $DEBIAN_FRONTEND: noninteractive
    $JUJU_ACTION_NAME: juju-exec
    $JUJU_ACTION_TAG: ID
    $JUJU_ACTION_UUID: ID
    $JUJU_AGENT_SOCKET_ADDRESS: /var/lib/juju/agents/UNIT/agent.socket
    $JUJU_AGENT_SOCKET_NETWORK: unix
    $JUJU_API_ADDRESSES: CONTROLLER:17070
    $JUJU_AVAILABILITY_ZONE: ''
    $JUJU_CHARM_DIR: /var/lib/juju/agents/UNIT/charm
    $JUJU_CHARM_FTP_PROXY: ''
    $JUJU_CHARM_HTTPS_PROXY: ''
    $JUJU_CHARM_HTTP_PROXY: ''
    $JUJU_CHARM_NO_PROXY: 127.0.0.1,localhost,::1
    $JUJU_CONTEXT_ID: ID
    $JUJU_HOOK_NAME: ''
    $JUJU_MACHINE_ID: '0'
    $JUJU_MODEL_NAME: work
    $JUJU_MODEL_UUID: UUID
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_SLA: unsupported
    $JUJU_UNIT_NAME: db/0
    $JUJU_VERSION: 3.6.26
    $LANG: C.UTF-8
    $PATH: /var/lib/juju/tools/UNIT:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    $TERM: tmux-256color
    unit-get private-address: MACHINE-0
    unit-get public-address --format json: '"MACHINE-0"'
    unit-get other: 'exit 2: ERROR unknown setting "other"'
    network-get ring --format json: '{"bind-addresses":[{"mac-address":"MAC","interface-name":"eth0","addresses":[{"hostname":"","value":"MACHINE-0","cidr":"SUBNET"}]}],"egress-subnets":["MACHINE-0/32"],"ingress-addresses":["MACHINE-0"]}'
    network-get admin: |-
      bind-addresses:
      - mac-address: MAC
        interface-name: eth0
        addresses:
        - hostname: ""
          value: MACHINE-0
          cidr: SUBNET
          address: MACHINE-0
        macaddress: MAC
        interfacename: eth0
      egress-subnets:
      - MACHINE-0/32
      ingress-addresses:
      - MACHINE-0
    network-get sql --bind-address: MACHINE-0
    network-get sql --ingress-address --egress-subnets: |-
      egress-subnets:
      - MACHINE-0/32
      ingress-address: MACHINE-0
    network-get missing: 'exit 1: ERROR no network config found for binding "missing"'
    goal-state: |-
      units:
        db/0:
          status: unknown
          since: YYYY-MM-DD hh:mm:ssZ
      relations: {}
    credential-get: 'exit 1: ERROR cannot access cloud credentials: permission denied'
    config-get: 'count: 1'
    config-get --all --format json: '{"count":1,"ratio":null,"script":null,"token":null}'
    config-get count: '1'
    config-get ratio --format json: 'null'
    config-get missing: ''
    is-leader --format json: 'true'
    cat $(resource-get notes): first
    resource-get notes: /var/lib/juju/agents/UNIT/resources/notes.txt (no newline)
    resource-get missing: 'exit 1: ERROR could not download resource: HTTP request failed: Get https://CONTROLLER:17070/model/UUID/units/UNIT/resources/missing: resource#db/missing not found'
    application-version-set 1.2: ''
    juju-log --log-level WARNING hello: ''
    action-get: |-
      command: ./dispatch 'unit-get private-address' 'unit-get public-address --format json'
        'unit-get other' 'network-get ring --format json' 'network-get admin' 'network-get
        sql --bind-address' 'network-get sql --ingress-address --egress-subnets' 'network-get
        missing' goal-state credential-get config-get 'config-get --all --format json' 'config-get
        count' 'config-get ratio --format json' 'config-get missing' 'is-leader --format
        json' 'cat $(resource-get notes)' 'resource-get notes' 'resource-get missing' 'application-version-set
        1.2' 'juju-log --log-level WARNING hello' action-get storage-get storage-list relation-ids
        relation-get 'relation-ids missing --format json' 'relation-list -r 99' 'relation-list
        -r ring:0 --format json' 'relation-model-get -r ring:0 --format json' 'cat .juju-charm'
      timeout: 3e+11
      workload-context: false
    storage-get: 'exit 2: ERROR no storage instance specified'
    storage-list: ''
    relation-ids: 'exit 2: ERROR no endpoint name specified'
    relation-get: 'exit 2: ERROR no relation id specified'
    relation-ids missing --format json: '[]'
    relation-list -r 99: 'exit 2: ERROR invalid value "99" for option -r: relation not found'
    relation-list -r ring:0 --format json: '[]'
    relation-model-get -r ring:0 --format json: '{"uuid":"UUID"}'
    cat .juju-charm: local:server-0
status:
  db/0:
  - hook: exec
    status-get: unknown
    status-get --application --include-data --format json: '{"application-status":{"message":"","status":"unknown","status-data":{},"units":{"db/0":{"message":"","status":"unknown","status-data":{}}}}}'
    status-set error: 'exit 2: ERROR invalid status "error", expected one of [maintenance blocked waiting active]'
    status-set blocked 'needs a client': ''
    status-get --include-data: |-
      message: ""
      status: unknown
      status-data: {}
    status-get --application: blocked
    status-set --application active ready: ''
    status-get --application --include-data: |-
      application-status:
        message: ready
        status: active
        status-data: {}
        units:
          db/0:
            message: needs a client
            status: blocked
            status-data: {}
    status-set active: ''
ports and state:
  db/0:
  - hook: exec
    open-port 80: ''
    open-port 1000-1010/udp --endpoints sql,ring: ''
    open-port icmp: ''
    open-port 1005/udp: 'exit 1: ERROR cannot open 1005/udp (unit "db/0"): port range conflicts with 1000-1010/udp (unit "db/0") requested earlier'
    open-port 70000: 'exit 2: ERROR port range bounds must be between 0 and 65535, got 70000-70000'
    close-port 81: ''
    opened-ports: |-
      icmp
      80/tcp
      1000-1010/udp
    opened-ports --endpoints: |-
      icmp (*)
      80/tcp (*)
      1000-1010/udp (ring, sql)
    state-set a=1 b= 'c=x y': ''
    state-get: |-
      a: "1"
      b: ""
      c: x y
    state-get missing: ''
    state-get --strict missing: 'exit 1: ERROR "missing" not found'
    state-delete c: ''
    state-get c: ''
ports and state, once committed:
  db/0:
  - hook: exec
    opened-ports --endpoints --format json: '["icmp (*)","80/tcp (*)","1000-1010/udp (ring, sql)"]'
    state-get --format json: '{"a":"1","b":""}'
    close-port 1000-1010/udp --endpoints sql: ''
    close-port 80 --endpoints ring: ''
    opened-ports --endpoints: |-
      icmp (*)
      80/tcp (*)
      1000-1010/udp (ring)
closing ports:
  db/0:
  - hook: exec
    opened-ports --endpoints: |-
      icmp (*)
      80/tcp (admin, sql)
      1000-1010/udp (ring)
    close-port 80: ''
    close-port icmp: ''
    close-port 1000-1010/udp: ''
    opened-ports: |-
      80/tcp
      1000-1010/udp
config:
  db/0:
  - hook: config-changed
    config-get --format json: '{"count":5,"ratio":0.5}'
    state-get --format json: '{"a":"1","b":""}'
    status-get --format json --include-data: null
config with no change: {}
config reset:
  db/0:
  - hook: config-changed
    config-get --format json: '{"count":1}'
trust:
  db/0:
  - hook: config-changed
constraints: {}
deploy with storage:
  web/0:
  - hook: data-storage-attached
    $JUJU_MACHINE_ID: '1'
    $JUJU_STORAGE_ID: data/0
    $JUJU_STORAGE_KIND: filesystem
    $JUJU_STORAGE_LOCATION: /srv/data
    $JUJU_UNIT_NAME: web/0
    state-get --format json: 'null'
    storage-list --format json: '["data/0"]'
    storage-get --format json: '{"kind":"filesystem","location":"/srv/data"}'
    test -d $(storage-get location): ''
  - hook: install
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
    $JUJU_STORAGE_ID: null
    $JUJU_STORAGE_KIND: null
    $JUJU_STORAGE_LOCATION: null
    storage-get --format json: null
    test -d $(storage-get location): null
  - hook: leader-elected
    status-get --format json --include-data: null
  - hook: config-changed
  - hook: start
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
add storage:
  web/0:
  - hook: logs-storage-attached
    $JUJU_STORAGE_ID: logs/1
    $JUJU_STORAGE_KIND: filesystem
    $JUJU_STORAGE_LOCATION: /var/lib/juju/storage/logs/1
    storage-list --format json: '["data/0","logs/1"]'
    storage-get --format json: '{"kind":"filesystem","location":"/var/lib/juju/storage/logs/1"}'
    test -d $(storage-get location): ''
    status-get --format json --include-data: null
tools of storage:
  web/0:
  - hook: exec
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: web/0
    storage-list: |-
      data/0
      logs/1
    storage-list logs --format json: '["logs/1"]'
    storage-list missing: ''
    storage-get -s data/0: |-
      kind: filesystem
      location: /srv/data
    storage-get -s logs/1 location: /var/lib/juju/storage/logs/1
    storage-get -s logs/1 missing: 'exit 1: ERROR invalid storage attribute "missing"'
    storage-get -s logs/9: 'exit 2: ERROR invalid value "logs/9" for option -s: storage attachment logs/9:web/0 not found'
    storage-add logs=1: ''
  - hook: logs-storage-attached
    $JUJU_STORAGE_ID: logs/2
    $JUJU_STORAGE_LOCATION: /var/lib/juju/storage/logs/2
    storage-list --format json: '["data/0","logs/1","logs/2"]'
    storage-get --format json: '{"kind":"filesystem","location":"/var/lib/juju/storage/logs/2"}'
remove storage:
  web/0:
  - hook: logs-storage-detaching
    $JUJU_STORAGE_ID: logs/1
    $JUJU_STORAGE_LOCATION: /var/lib/juju/storage/logs/1
    storage-get --format json: '{"kind":"filesystem","location":"/var/lib/juju/storage/logs/1"}'
relate:
  db/0:
  - hook: sql-relation-created
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    state-get --format json: '{"a":"1","b":""}'
    relation-ids --format json: '["sql:1"]'
    relation-list --app: web
  db/0 with web/0 in sql:
  - hook: sql-relation-joined
    $JUJU_REMOTE_UNIT: web/0
    relation-list --format json: '["web/0"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  - hook: sql-relation-changed
  web/0:
  - hook: backend-relation-created
    $JUJU_MACHINE_ID: '1'
    $JUJU_RELATION: backend
    $JUJU_RELATION_ID: backend:1
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: web/0
    state-get --format json: 'null'
    storage-list --format json: '["data/0","logs/2"]'
    relation-ids --format json: '["backend:1"]'
    relation-list --format json: '[]'
    relation-list --app: db
    relation-get --format json: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  web/0 with db/0 in backend:
  - hook: backend-relation-joined
    $JUJU_REMOTE_UNIT: db/0
    relation-list --format json: '["db/0"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  - hook: backend-relation-changed
relation data:
  db/0:
  - hook: exec
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    relation-ids sql: sql:1
    relation-list -r sql:1: web/0
    relation-list -r 1 --app --format json: '"web"'
    'relation-set -r 1 user=me ''motto=a: b'' empty=': ''
    relation-get -r 1 - db/0: |-
      egress-subnets: MACHINE-0/32
      ingress-address: MACHINE-0
      motto: 'a: b'
      private-address: MACHINE-0
      user: me
    relation-get -r 1 missing db/0 --format json: 'null'
    relation-get -r 1 private-address web/0: MACHINE-1
    relation-get -r 1 - web/7: 'exit 1: ERROR cannot read settings for unit "web/7" in relation "web:backend db:sql": unit "web/7": settings not found'
    relation-get -r 1 - other/0: 'exit 1: ERROR permission denied'
    relation-set -r 1 bad: 'exit 2: ERROR expected "key=value", got "bad"'
    network-get sql -r 1 --format json: '{"bind-addresses":[{"mac-address":"MAC","interface-name":"eth0","addresses":[{"hostname":"","value":"MACHINE-0","cidr":"SUBNET"}]}],"egress-subnets":["MACHINE-0/32"],"ingress-addresses":["MACHINE-0"]}'
    goal-state --format json: '{"units":{"db/0":{"status":"active","since":"YYYY-MM-DD hh:mm:ssZ"}},"relations":{"sql":{"web":{"status":"joined","since":"YYYY-MM-DD hh:mm:ssZ"},"web/0":{"status":"unknown","since":"YYYY-MM-DD hh:mm:ssZ"}}}}'
  web/0 with db/0 in backend:
  - hook: backend-relation-changed
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","motto":"a: b","private-address":"MACHINE-0","user":"me"}'
application data:
  db/0:
  - hook: exec
    'echo ''{name: shop, port: "5432"}'' | relation-set -r 1 --app --file -': ''
    relation-get -r 1 --app - db: |-
      name: shop
      port: "5432"
    relation-get -r 1 --app - db/0: |-
      name: shop
      port: "5432"
    relation-get -r 1 --app - web --format json: '{}'
  web/0 with db in backend:
  - hook: backend-relation-changed
    $JUJU_REMOTE_UNIT: ''
    relation-get --format json: '{"name":"shop","port":"5432"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"name":"shop","port":"5432"}'
relation data with no change:
  db/0:
  - hook: exec
    relation-set -r 1 user=me: ''
scale up:
  db/0 with db/1 in ring:
  - hook: ring-relation-joined
    $JUJU_MACHINE_ID: '0'
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    $JUJU_REMOTE_UNIT: db/1
    $JUJU_UNIT_NAME: db/0
    state-get --format json: '{"a":"1","b":""}'
    storage-list --format json: '[]'
    relation-ids --format json: '["ring:0"]'
    relation-list --format json: '["db/1"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  - hook: ring-relation-changed
  db/1:
  - hook: install
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    storage-list --format json: '[]'
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
    $JUJU_STORAGE_ID: null
    $JUJU_STORAGE_KIND: null
    $JUJU_STORAGE_LOCATION: null
    storage-get --format json: null
    test -d $(storage-get location): null
  - hook: ring-relation-created
    $JUJU_MACHINE_ID: '1'
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    state-get --format json: 'null'
    relation-list --format json: '[]'
    relation-get --format json: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  - hook: sql-relation-created
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    relation-ids --format json: '["sql:1"]'
    relation-list --app: web
  - hook: leader-settings-changed
    status-get --format json --include-data: null
  - hook: config-changed
  - hook: start
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
  db/1 with db/0 in ring:
  - hook: ring-relation-joined
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: db/0
    relation-ids --format json: '["ring:0"]'
    relation-list --format json: '["db/0"]'
    relation-list --app: db
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  - hook: ring-relation-changed
  db/1 with web/0 in sql:
  - hook: sql-relation-joined
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: web/0
    relation-ids --format json: '["sql:1"]'
    relation-list --format json: '["web/0"]'
    relation-list --app: web
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  - hook: sql-relation-changed
  web/0 with db/1 in backend:
  - hook: backend-relation-joined
    $JUJU_RELATION: backend
    $JUJU_RELATION_ID: backend:1
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: db/1
    $JUJU_UNIT_NAME: web/0
    is-leader: 'True'
    storage-list --format json: '["data/0","logs/2"]'
    relation-ids --format json: '["backend:1"]'
    relation-list --format json: '["db/0","db/1"]'
    relation-list --app: db
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"name":"shop","port":"5432"}'
  - hook: backend-relation-changed
peer data:
  db/0:
  - hook: exec
    relation-set -r ring:0 --app primary=db/0: ''
  db/0 with db in ring:
  - hook: ring-relation-changed
    $JUJU_MACHINE_ID: '0'
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: db/0
    state-get --format json: '{"a":"1","b":""}'
    storage-list --format json: '[]'
    relation-ids --format json: '["ring:0"]'
    relation-list --format json: '["db/1"]'
    relation-get --format json: '{"primary":"db/0"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"primary":"db/0"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  db/1 with db in ring:
  - hook: ring-relation-changed
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    state-get --format json: 'null'
    relation-list --format json: '["db/0"]'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
leader settings:
  db/0:
  - hook: exec
    leader-set password=one other=two: ''
    leader-get: |-
      other: two
      password: one
    leader-get missing: ''
  db/1:
  - hook: leader-settings-changed
    leader-get --format json: '{"other":"two","password":"one"}'
    status-get --format json --include-data: null
tools of a follower:
  db/0 with db/1 in ring:
  - hook: ring-relation-changed
    $JUJU_MACHINE_ID: '0'
    $JUJU_REMOTE_UNIT: db/1
    $JUJU_UNIT_NAME: db/0
    is-leader: 'True'
    leader-get --format json: '{"other":"two","password":"one"}'
    state-get --format json: '{"a":"1","b":""}'
    relation-list --format json: '["db/1"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1","ready":"yes"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  db/1:
  - hook: exec
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    leader-get password: one
    leader-set password=two: 'exit 1: ERROR cannot write leadership settings: cannot write settings: not the leader'
    status-get --application: 'exit 1: ERROR finding application status: this unit is not the leader'
    status-set --application active: 'exit 1: ERROR this unit is not the leader'
    relation-get -r 0 --app - db: 'primary: db/0'
    relation-get -r 1 --app - db: 'exit 1: ERROR permission denied'
    relation-get -r 1 - db/0: |-
      egress-subnets: MACHINE-0/32
      ingress-address: MACHINE-0
      motto: 'a: b'
      private-address: MACHINE-0
      user: me
    relation-set -r 1 --app name=other: 'exit 1: ERROR cannot write relation settings'
    secret-add key=value: 'exit 1: ERROR this unit is not the leader'
    relation-set -r 0 ready=yes: ''
add a secret:
  db/0:
  - hook: exec
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    secret-add --label login --description 'For clients' password=one key#base64=AAE= | tee uri: secret://UUID/SECRET
    secret-get --label login: |-
      key: "\0\x01"
      password: one
    secret-info-get --label login --format json: '{"SECRET":{"revision":1,"label":"login","owner":"application","description":"For clients"}}'
    secret-ids: SECRET
    secret-grant $(cat uri) -r 1: ''
    relation-set -r 1 secret=$(cat uri): ''
    secret-add no=x: 'exit 2: ERROR key "no" not valid'
    secret-get --label missing: 'exit 1: ERROR consumer label "missing" not found'
  web/0 with db/0 in backend:
  - hook: backend-relation-changed
    $JUJU_MACHINE_ID: '1'
    $JUJU_RELATION: backend
    $JUJU_RELATION_ID: backend:1
    $JUJU_REMOTE_UNIT: db/0
    $JUJU_UNIT_NAME: web/0
    leader-get --format json: '{}'
    state-get --format json: 'null'
    storage-list --format json: '["data/0","logs/2"]'
    relation-ids --format json: '["backend:1"]'
    relation-list --format json: '["db/0","db/1"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","motto":"a: b","private-address":"MACHINE-0","secret":"secret://UUID/SECRET","user":"me"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"name":"shop","port":"5432"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
read a secret:
  web/0:
  - hook: exec
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: web/0
    secret-get $(relation-get -r 1 secret db/0) --label theirs: |-
      key: "\0\x01"
      password: one
    secret-get --label theirs password: 'exit 2: ERROR secret URI "password" not valid'
    secret-get $(relation-get -r 1 secret db/0) key#base64: AAE=
    secret-get $(relation-get -r 1 secret db/0) missing: 'exit 1: ERROR secret key value "missing" not found'
    secret-info-get --label theirs: 'exit 1: ERROR secret "theirs" not found'
    secret-ids --format json: 'null'
change a secret:
  db/0:
  - hook: exec
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    secret-info-get --label login: |-
      SECRET:
        revision: 1
        label: login
        owner: application
        description: For clients
        rotation: never
        access:
        - target: application-web
          scope: relation-web.backend#db.sql
          role: view
    secret-set $(cat uri) password=two: ''
    secret-get --label login: |-
      key: "\0\x01"
      password: one
    secret-get --label login --peek: 'password: two'
  - hook: secret-changed
    $JUJU_MACHINE_ID: '0'
    $JUJU_SECRET_ID: secret:SECRET
    $JUJU_SECRET_LABEL: login
    $JUJU_UNIT_NAME: db/0
    is-leader: 'True'
    state-get --format json: '{"a":"1","b":""}'
    secret-get --format json $JUJU_SECRET_ID: '{"key":"\u0000\u0001","password":"one"}'
  web/0:
  - hook: secret-changed
    $JUJU_MACHINE_ID: '1'
    $JUJU_SECRET_LABEL: theirs
    $JUJU_UNIT_NAME: web/0
    leader-get --format json: '{}'
    state-get --format json: 'null'
    storage-list --format json: '["data/0","logs/2"]'
track a secret:
  web/0:
  - hook: exec
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: web/0
    secret-get --label theirs: |-
      key: "\0\x01"
      password: one
    secret-get --label theirs --peek: 'password: two'
    secret-get --label theirs --refresh: 'password: two'
    'secret-get --label theirs #2': 'password: two'
leave a revision unread:
  db/0:
  - hook: exec
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    secret-get --label login --refresh: 'password: two'
  - hook: secret-remove
    $JUJU_MACHINE_ID: '0'
    $JUJU_SECRET_LABEL: login
    $JUJU_SECRET_REVISION: '1'
    $JUJU_UNIT_NAME: db/0
    leader-get --format json: '{"other":"two","password":"one"}'
    state-get --format json: '{"a":"1","b":""}'
    storage-list --format json: '[]'
    secret-get --format json $JUJU_SECRET_ID: '{"password":"two"}'
remove a revision, and revoke:
  db/0:
  - hook: exec
    secret-remove $(cat uri) --revision 1: ''
    secret-revoke $(cat uri) -r 1: ''
read a revoked secret:
  web/0:
  - hook: exec
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: web/0
    secret-get --label theirs: 'exit 1: ERROR permission denied'
    secret-get $(relation-get -r 1 secret db/0): 'exit 1: ERROR permission denied'
let a secret expire:
  web/0:
  - hook: exec
    secret-add --owner unit --label brief --expire 1s key=value: secret://UUID/SECRET
  - hook: secret-expired
    $JUJU_MACHINE_ID: '1'
    $JUJU_SECRET_ID: SECRET
    $JUJU_SECRET_LABEL: brief
    $JUJU_UNIT_NAME: web/0
    leader-get --format json: '{}'
    state-get --format json: 'null'
    storage-list --format json: '["data/0","logs/2"]'
    secret-get --format json $JUJU_SECRET_ID: '{"key":"value"}'
remove a secret:
  web/0:
  - hook: exec
    secret-remove $(secret-ids): ''
    secret-ids: ''
    secret-get --label brief: 'key: value'
add a secret of the user: {}
grant it: {}
name it in config:
  web/0:
  - hook: config-changed
    config-get --format json: '{"count":1,"script":"ask \"secret-get \\$(config-get token)\"","token":"secret:SECRET"}'
    secret-get $(config-get token): 'value: one'
    $JUJU_SECRET_ID: null
    $JUJU_SECRET_LABEL: null
    $JUJU_SECRET_REVISION: null
    secret-get --format json $JUJU_SECRET_ID: null
change it:
  web/0:
  - hook: secret-changed
    $JUJU_SECRET_ID: secret:SECRET
    $JUJU_SECRET_LABEL: ''
    secret-get --format json $JUJU_SECRET_ID: '{"value":"one"}'
    secret-get $(config-get token): null
action:
  client:
  - hook: command
    printed: '{"db/0": {"id": "44", "log": ["YYYY-MM-DD hh:mm:ss +0000 UTC half"], "results": {"a": {"b": "1"}, "c-d": "x", "return-code": 0, "stderr": "err\n", "stdout": "out\n"}, "status": "completed", "timing": {"completed": "YYYY-MM-DD hh:mm:ss +0000 UTC", "enqueued": "YYYY-MM-DD hh:mm:ss +0000 UTC", "started": "YYYY-MM-DD hh:mm:ss +0000 UTC"}, "unit": "db/0"}}'
  db/0:
  - hook: act
    $JUJU_ACTION_NAME: act
    $JUJU_ACTION_TAG: ID
    $JUJU_ACTION_UUID: ID
    $JUJU_DISPATCH_PATH: HOOKions/HOOK
    $JUJU_HOOK_NAME: ''
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    config-get --format json: '{"count":1}'
    leader-get --format json: '{"other":"two","password":"one"}'
    state-get --format json: '{"a":"1","b":""}'
    storage-list --format json: '[]'
    action-get --format json: '{"script":"action-log half; action-set a.b=1 c-d=x; ask \"action-set Bad=1\"; ask \"action-get tree.leaf\"; echo out; echo err \u003e\u00262","size":7,"tree":{"leaf":true}}'
    action-set Bad=1: 'exit 2: ERROR key "Bad" must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric and hyphens'
    action-get tree.leaf: 'True'
    $JUJU_SECRET_ID: null
    $JUJU_SECRET_LABEL: null
    secret-get --format json $JUJU_SECRET_ID: null
action that fails:
  client:
  - hook: command
    printed: '{"db/0": {"id": "46", "message": "sorry", "results": {"return-code": 0}, "status": "failed", "timing": {"completed": "YYYY-MM-DD hh:mm:ss +0000 UTC", "enqueued": "YYYY-MM-DD hh:mm:ss +0000 UTC", "started": "YYYY-MM-DD hh:mm:ss +0000 UTC"}, "unit": "db/0"}}'
  db/0:
  - hook: act
    action-get --format json: '{"script":"state-set kept=yes; action-fail sorry","size":3}'
    action-get tree.leaf: null
    action-set Bad=1: null
action that exits with an error:
  client:
  - hook: command
    exit: '1'
    printed: '{"db/0": {"id": "48", "message": "exit status 3", "results": {"a": "1", "return-code": 3}, "status": "failed", "timing": {"completed": "YYYY-MM-DD hh:mm:ss +0000 UTC", "enqueued": "YYYY-MM-DD hh:mm:ss +0000 UTC", "started": "YYYY-MM-DD hh:mm:ss +0000 UTC"}, "unit": "db/0"}}'
  db/0:
  - hook: act
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
    action-get --format json: '{"script":"state-set lost=yes; action-set a=1; exit 3","size":3}'
action with a bad parameter: {}
subordinate: {}
relate the subordinate:
  side/0:
  - hook: install
    $JUJU_DISPATCH_PATH: hooks/HOOK
    $JUJU_HOOK_NAME: HOOK
    $JUJU_MACHINE_ID: '1'
    $JUJU_PRINCIPAL_UNIT: web/0
    $JUJU_UNIT_NAME: side/0
    leader-get --format json: '{}'
    state-get --format json: 'null'
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
    $JUJU_ACTION_NAME: null
    $JUJU_ACTION_TAG: null
    $JUJU_ACTION_UUID: null
    action-get --format json: null
  - hook: host-relation-created
    $JUJU_PRINCIPAL_UNIT: web/0
    $JUJU_RELATION: host
    $JUJU_RELATION_ID: host:2
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: side/0
    storage-list --format json: '[]'
    relation-ids --format json: '["host:2"]'
    relation-list --format json: '[]'
    relation-list --app: web
    relation-get --format json: '{}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
  - hook: leader-elected
    status-get --format json --include-data: null
  - hook: config-changed
  - hook: start
    status-get --format json --include-data: '{"message":"installing charm software","status":"maintenance","status-data":{}}'
  side/0 with web/0 in host:
  - hook: host-relation-joined
    $JUJU_REMOTE_UNIT: web/0
    relation-list --format json: '["web/0"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  - hook: host-relation-changed
tools of a subordinate:
  side/0:
  - hook: exec
    $JUJU_PRINCIPAL_UNIT: web/0
    $JUJU_UNIT_NAME: side/0
    relation-ids host: host:2
    relation-list -r 2: web/0
    goal-state --format json: '{"units":{},"relations":{"host":{"web":{"status":"joined","since":"YYYY-MM-DD hh:mm:ssZ"},"web/0":{"status":"unknown","since":"YYYY-MM-DD hh:mm:ssZ"}}}}'
    unit-get private-address: MACHINE-1
failure:
  web/0:
  - hook: config-changed
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_UNIT_NAME: web/0
    config-get --format json: '{"count":1,"script":"relation-set -r 1 lost=yes; open-port 99; leader-set kept=yes; exit 1","token":"secret:SECRET"}'
    storage-list --format json: '["data/0","logs/2"]'
    status-get --format json --include-data: null
tools of a unit in error:
  web/0:
  - hook: exec
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_UNIT_NAME: web/0
    status-get --include-data: |-
      message: ""
      status: unknown
      status-data: {}
    relation-get -r 1 - web/0: |-
      egress-subnets: MACHINE-1/32
      ingress-address: MACHINE-1
      private-address: MACHINE-1
    opened-ports: ''
    leader-get: 'kept: "yes"'
resolved:
  web/0:
  - hook: config-changed
    leader-get --format json: '{"kept":"yes"}'
resolved without a retry: {}
recovery:
  web/0:
  - hook: config-changed
    config-get --format json: '{"count":1,"token":"secret:SECRET"}'
refresh:
  db/0:
  - hook: upgrade-charm
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    cat release: '2'
    config-get --format json: '{"count":2}'
    leader-get --format json: '{"other":"two","password":"one"}'
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
    storage-list --format json: '[]'
  - hook: config-changed
  db/0 with db/1 in gossip:
  - hook: gossip-relation-joined
    $JUJU_MACHINE_ID: '0'
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_RELATION: gossip
    $JUJU_RELATION_ID: gossip:3
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: db/1
    $JUJU_UNIT_NAME: db/0
    cat release: '2'
    config-get --format json: '{"count":2}'
    leader-get --format json: '{"other":"two","password":"one"}'
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
    relation-ids --format json: '["gossip:3"]'
    relation-list --format json: '["db/1"]'
    relation-list --app: db
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  - hook: gossip-relation-changed
  db/1:
  - hook: upgrade-charm
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    state-get --format json: 'null'
  - hook: config-changed
  - hook: leader-settings-changed
  db/1 with db/0 in gossip:
  - hook: gossip-relation-joined
    $JUJU_MACHINE_ID: '1'
    $JUJU_REMOTE_UNIT: db/0
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    state-get --format json: 'null'
    relation-list --format json: '["db/0"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  - hook: gossip-relation-changed
new resource:
  db/0:
  - hook: upgrade-charm
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    is-leader: 'True'
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
  - hook: config-changed
  db/1:
  - hook: upgrade-charm
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: db/1
    is-leader: 'False'
    state-get --format json: 'null'
  - hook: config-changed
  - hook: leader-settings-changed
remove the leader:
  db/0:
  - hook: sql-relation-broken
    $JUJU_MACHINE_ID: '0'
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: db/0
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
    relation-ids --format json: '["sql:1"]'
    relation-list --format json: '[]'
    relation-list --app: web
    relation-get --format json: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","motto":"a: b","private-address":"MACHINE-0","secret":"secret://UUID/SECRET","user":"me"}'
    is-leader: null
  - hook: stop
    $JUJU_MACHINE_ID: '0'
    $JUJU_UNIT_NAME: db/0
    state-get --format json: '{"a":"1","b":"","kept":"yes"}'
    status-get --format json --include-data: '{"message":"stopping charm software","status":"maintenance","status-data":{}}'
    is-leader: null
  - hook: remove
    status-get --format json --include-data: '{"message":"cleaning up prior to charm deletion","status":"maintenance","status-data":{}}'
  db/0 with db/1 in gossip:
  - hook: gossip-relation-departed
    $JUJU_DEPARTING_UNIT: db/0
    $JUJU_RELATION: gossip
    $JUJU_RELATION_ID: gossip:3
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: db/1
    relation-ids --format json: '["gossip:3"]'
    relation-list --app: db
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
  db/0 with db/1 in ring:
  - hook: ring-relation-departed
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    relation-ids --format json: '["ring:0"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1","ready":"yes"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"primary":"db/0"}'
  db/0 with web/0 in sql:
  - hook: sql-relation-departed
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: web/0
    relation-ids --format json: '["sql:1"]'
    relation-list --app: web
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","motto":"a: b","private-address":"MACHINE-0","secret":"secret://UUID/SECRET","user":"me"}'
  db/1:
  - hook: leader-elected
    $JUJU_MACHINE_ID: '1'
    $JUJU_UNIT_NAME: db/1
    state-get --format json: 'null'
    status-get --format json --include-data: null
  db/1 with db/0 in gossip:
  - hook: gossip-relation-departed
    $JUJU_MACHINE_ID: '1'
    $JUJU_RELATION: gossip
    $JUJU_RELATION_ID: gossip:3
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: db/0
    $JUJU_UNIT_NAME: db/1
    state-get --format json: 'null'
    relation-ids --format json: '["gossip:3"]'
    relation-list --app: db
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","private-address":"MACHINE-0"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  db/1 with db/0 in ring:
  - hook: ring-relation-departed
    $JUJU_RELATION: ring
    $JUJU_RELATION_ID: ring:0
    relation-ids --format json: '["ring:0"]'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"primary":"db/0"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1","ready":"yes"}'
  web/0 with db/0 in backend:
  - hook: backend-relation-departed
    $JUJU_RELATION: backend
    $JUJU_RELATION_ID: backend:1
    $JUJU_UNIT_NAME: web/0
    cat release: '1'
    config-get --format json: '{"count":1,"token":"secret:SECRET"}'
    leader-get --format json: '{"kept":"yes"}'
    storage-list --format json: '["data/0","logs/2"]'
    relation-ids --format json: '["backend:1"]'
    relation-list --format json: '["db/1"]'
    relation-get --format json: '{"egress-subnets":"MACHINE-0/32","ingress-address":"MACHINE-0","motto":"a: b","private-address":"MACHINE-0","secret":"secret://UUID/SECRET","user":"me"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"name":"shop","port":"5432"}'
    relation-get --format json - $JUJU_UNIT_NAME: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
tools of a new leader:
  db/1:
  - hook: exec
    $JUJU_UNIT_NAME: db/1
    is-leader: 'True'
    leader-get: |-
      other: two
      password: one
    relation-list -r ring:0: ''
    relation-get -r ring:0 - db/0: |-
      egress-subnets: MACHINE-0/32
      ingress-address: MACHINE-0
      private-address: MACHINE-0
    relation-get -r 1 --app - db: |-
      name: shop
      port: "5432"
    status-get --application --include-data: |-
      application-status:
        message: ready
        status: active
        status-data: {}
        units:
          db/1:
            message: ""
            status: unknown
            status-data: {}
    goal-state: |-
      units:
        db/1:
          status: unknown
          since: YYYY-MM-DD hh:mm:ssZ
      relations:
        sql:
          web:
            status: joined
            since: YYYY-MM-DD hh:mm:ssZ
          web/0:
            status: unknown
            since: YYYY-MM-DD hh:mm:ssZ
    secret-set $(secret-ids) --rotate daily --description Changed: ''
    secret-info-get --label login: |-
      SECRET:
        revision: 2
        label: login
        owner: application
        description: Changed
        rotation: daily
    secret-get --label login: 'password: two'
  - hook: secret-changed
    $JUJU_SECRET_ID: secret:SECRET
    $JUJU_SECRET_LABEL: login
    is-leader: 'True'
    secret-get --format json $JUJU_SECRET_ID: '{"password":"two"}'
remove the relation:
  db/1:
  - hook: sql-relation-broken
    $JUJU_RELATION: sql
    $JUJU_RELATION_ID: sql:1
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: db/1
    cat release: '2'
    is-leader: 'True'
    config-get --format json: '{"count":2}'
    leader-get --format json: '{"other":"two","password":"one"}'
    storage-list --format json: '[]'
    relation-ids --format json: '["sql:1"]'
    relation-list --format json: '[]'
    relation-list --app: web
    relation-get --format json: '{}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
    $JUJU_DEPARTING_UNIT: null
  db/1 with web/0 in sql:
  - hook: sql-relation-departed
    $JUJU_DEPARTING_UNIT: web/0
    $JUJU_REMOTE_UNIT: web/0
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  web/0:
  - hook: backend-relation-broken
    $JUJU_RELATION: backend
    $JUJU_RELATION_ID: backend:1
    $JUJU_REMOTE_APP: db
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: web/0
    cat release: '1'
    config-get --format json: '{"count":1,"token":"secret:SECRET"}'
    leader-get --format json: '{"kept":"yes"}'
    storage-list --format json: '["data/0","logs/2"]'
    relation-ids --format json: '["backend:1"]'
    relation-list --app: db
    relation-get --format json: '{"name":"shop","port":"5432"}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{"name":"shop","port":"5432"}'
    $JUJU_DEPARTING_UNIT: null
  web/0 with db/1 in backend:
  - hook: backend-relation-departed
    $JUJU_DEPARTING_UNIT: db/1
    $JUJU_REMOTE_UNIT: db/1
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
remove an application with a subordinate and storage:
  side/0:
  - hook: host-relation-broken
    $JUJU_PRINCIPAL_UNIT: web/0
    $JUJU_RELATION: host
    $JUJU_RELATION_ID: host:2
    $JUJU_REMOTE_APP: web
    $JUJU_REMOTE_UNIT: ''
    $JUJU_UNIT_NAME: side/0
    config-get --format json: '{"count":1}'
    leader-get --format json: '{}'
    relation-ids --format json: '["host:2"]'
    relation-list --app: web
    relation-get --format json: '{}'
    relation-get --format json --app - $JUJU_REMOTE_APP: '{}'
    $JUJU_DEPARTING_UNIT: null
    is-leader: null
    storage-list --format json: null
  - hook: stop
    $JUJU_PRINCIPAL_UNIT: web/0
    $JUJU_UNIT_NAME: side/0
    cat release: '1'
    config-get --format json: '{"count":1}'
    leader-get --format json: '{}'
    status-get --format json --include-data: '{"message":"stopping charm software","status":"maintenance","status-data":{}}'
    $JUJU_SECRET_ID: null
    $JUJU_SECRET_LABEL: null
    is-leader: null
    secret-get --format json $JUJU_SECRET_ID: null
    storage-list --format json: null
  - hook: remove
    status-get --format json --include-data: '{"message":"cleaning up prior to charm deletion","status":"maintenance","status-data":{}}'
  side/0 with web/0 in host:
  - hook: host-relation-departed
    $JUJU_REMOTE_UNIT: web/0
    relation-get --format json: '{"egress-subnets":"MACHINE-1/32","ingress-address":"MACHINE-1","private-address":"MACHINE-1"}'
  web/0:
  - hook: data-storage-detaching
    $JUJU_PRINCIPAL_UNIT: ''
    $JUJU_STORAGE_ID: data/0
    $JUJU_STORAGE_KIND: filesystem
    $JUJU_STORAGE_LOCATION: /srv/data
    $JUJU_UNIT_NAME: web/0
    config-get --format json: '{"count":1,"token":"secret:SECRET"}'
    leader-get --format json: '{"kept":"yes"}'
    storage-get --format json: '{"kind":"filesystem","location":"/srv/data"}'
    test -d $(storage-get location): ''
    status-get --format json --include-data: null
  - hook: logs-storage-detaching
    $JUJU_STORAGE_ID: logs/2
    $JUJU_STORAGE_LOCATION: /var/lib/juju/storage/logs/2
    storage-get --format json: '{"kind":"filesystem","location":"/var/lib/juju/storage/logs/2"}'
  - hook: stop
    status-get --format json --include-data: '{"message":"stopping charm software","status":"maintenance","status-data":{}}'
    $JUJU_STORAGE_ID: null
    $JUJU_STORAGE_KIND: null
    $JUJU_STORAGE_LOCATION: null
    storage-get --format json: null
    test -d $(storage-get location): null
  - hook: remove
    status-get --format json --include-data: '{"message":"cleaning up prior to charm deletion","status":"maintenance","status-data":{}}'
remove the last application:
  db/1:
  - hook: stop
    $JUJU_UNIT_NAME: db/1
    cat release: '2'
    config-get --format json: '{"count":2}'
    leader-get --format json: '{"other":"two","password":"one"}'
    storage-list --format json: '[]'
    status-get --format json --include-data: '{"message":"stopping charm software","status":"maintenance","status-data":{}}'
  - hook: remove
    status-get --format json --include-data: '{"message":"cleaning up prior to charm deletion","status":"maintenance","status-data":{}}'
