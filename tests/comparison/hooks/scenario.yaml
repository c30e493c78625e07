# The steps, in order, on two machines. The model settles after each. A step has:
#   run     a command of the client, or
#   unit    a unit, on which `exec` records the answer to each line of `ask`
#   awaits  hooks that come by the clock, which must have run before the model counts as settled
#   races   patterns of the hooks and answers that depend on timing, and are left out

deploy:
  run: deploy ./server.charm db --to 0 --resource notes=./first.txt
tools of a unit:
  unit: db/0
  ask: |
    unit-get private-address
    unit-get public-address --format json
    unit-get other
    network-get ring --format json
    network-get admin
    network-get sql --bind-address
    network-get sql --ingress-address --egress-subnets
    network-get missing
    goal-state
    credential-get
    config-get
    config-get --all --format json
    config-get count
    config-get ratio --format json
    config-get missing
    is-leader --format json
    cat $(resource-get notes)
    resource-get notes
    resource-get missing
    application-version-set 1.2
    juju-log --log-level WARNING hello
    action-get
    storage-get
    storage-list
    relation-ids
    relation-get
    relation-ids missing --format json
    relation-list -r 99
    relation-list -r ring:0 --format json
    relation-model-get -r ring:0 --format json
    cat .juju-charm
status:
  unit: db/0
  ask: |
    status-get
    status-get --application --include-data --format json
    status-set error
    status-set blocked 'needs a client'
    status-get --include-data
    status-get --application
    status-set --application active ready
    status-get --application --include-data
    status-set active
ports and state:
  unit: db/0
  ask: |
    open-port 80
    open-port 1000-1010/udp --endpoints sql,ring
    open-port icmp
    open-port 1005/udp
    open-port 70000
    close-port 81
    opened-ports
    opened-ports --endpoints
    state-set a=1 b= 'c=x y'
    state-get
    state-get missing
    state-get --strict missing
    state-delete c
    state-get c
ports and state, once committed:
  unit: db/0
  ask: |
    opened-ports --endpoints --format json
    state-get --format json
    close-port 1000-1010/udp --endpoints sql
    close-port 80 --endpoints ring
    opened-ports --endpoints
closing ports:
  unit: db/0
  ask: |
    opened-ports --endpoints
    close-port 80
    close-port icmp
    close-port 1000-1010/udp
    opened-ports
config:
  run: config db count=5 ratio=0.5
config with no change:
  run: config db count=5
config reset:
  run: config db --reset count,ratio
trust:
  run: trust db
constraints:
  run: set-model-constraints mem=1G

deploy with storage:
  run: deploy ./client.charm web --to 1 --storage data=rootfs,1M
add storage:
  run: add-storage web/0 logs=tmpfs,1M
tools of storage:
  unit: web/0
  ask: |
    storage-list
    storage-list logs --format json
    storage-list missing
    storage-get -s data/0
    storage-get -s logs/1 location
    storage-get -s logs/1 missing
    storage-get -s logs/9
    storage-add logs=1
remove storage:
  run: remove-storage logs/1 --force

relate:
  run: integrate web db
relation data:
  unit: db/0
  ask: |
    relation-ids sql
    relation-list -r sql:1
    relation-list -r 1 --app --format json
    relation-set -r 1 user=me 'motto=a: b' empty=
    relation-get -r 1 - db/0
    relation-get -r 1 missing db/0 --format json
    relation-get -r 1 private-address web/0
    relation-get -r 1 - web/7
    relation-get -r 1 - other/0
    relation-set -r 1 bad
    network-get sql -r 1 --format json
    goal-state --format json
application data:
  unit: db/0
  ask: |
    echo '{name: shop, port: "5432"}' | relation-set -r 1 --app --file -
    relation-get -r 1 --app - db
    relation-get -r 1 --app - db/0
    relation-get -r 1 --app - web --format json
relation data with no change:
  unit: db/0
  ask: relation-set -r 1 user=me
scale up:
  run: add-unit db --to 1
peer data:
  unit: db/0
  ask: relation-set -r ring:0 --app primary=db/0
leader settings:
  unit: db/0
  ask: |
    leader-set password=one other=two
    leader-get
    leader-get missing
tools of a follower:
  unit: db/1
  ask: |
    is-leader
    leader-get password
    leader-set password=two
    status-get --application
    status-set --application active
    relation-get -r 0 --app - db
    relation-get -r 1 --app - db
    relation-get -r 1 - db/0
    relation-set -r 1 --app name=other
    secret-add key=value
    relation-set -r 0 ready=yes

add a secret:
  unit: db/0
  ask: |
    secret-add --label login --description 'For clients' password=one key#base64=AAE= | tee uri
    secret-get --label login
    secret-info-get --label login --format json
    secret-ids
    secret-grant $(cat uri) -r 1
    relation-set -r 1 secret=$(cat uri)
    secret-add no=x
    secret-get --label missing
read a secret:
  unit: web/0
  ask: |
    secret-get $(relation-get -r 1 secret db/0) --label theirs
    secret-get --label theirs password
    secret-get $(relation-get -r 1 secret db/0) key#base64
    secret-get $(relation-get -r 1 secret db/0) missing
    secret-info-get --label theirs
    secret-ids --format json
change a secret:
  unit: db/0
  ask: |
    secret-info-get --label login
    secret-set $(cat uri) password=two
    secret-get --label login
    secret-get --label login --peek
track a secret:
  unit: web/0
  ask: |
    secret-get --label theirs
    secret-get --label theirs --peek
    secret-get --label theirs --refresh
    secret-get --label theirs
leave a revision unread:
  unit: db/0
  ask: secret-get --label login --refresh
remove a revision, and revoke:
  unit: db/0
  ask: |
    secret-remove $(cat uri) --revision 1
    secret-revoke $(cat uri) -r 1
read a revoked secret:
  unit: web/0
  ask: |
    secret-get --label theirs
    secret-get $(relation-get -r 1 secret db/0)
let a secret expire:
  unit: web/0
  ask: secret-add --owner unit --label brief --expire 1s key=value
  awaits: [secret-expired]
remove a secret:
  unit: web/0
  ask: |
    secret-remove $(secret-ids)
    secret-ids
    secret-get --label brief
add a secret of the user:
  run: add-secret token value=one
grant it:
  run: grant-secret token web
name it in config:
  run: config web token={secret} 'script=ask "secret-get \$(config-get token)"'
change it:
  run: update-secret token value=two

action:
  run: >-
    run db/0 act --format json size=7 tree.leaf=yes
    'script=action-log half; action-set a.b=1 c-d=x; ask "action-set Bad=1"; ask "action-get tree.leaf"; echo out; echo err >&2'
action that fails:
  run: run db/leader act --format json 'script=state-set kept=yes; action-fail sorry'
action that exits with an error:
  run: run db/0 act --format json 'script=state-set lost=yes; action-set a=1; exit 3'
action with a bad parameter:
  run: run db/0 act --format json size=large

subordinate:
  run: deploy ./sidecar.charm side
relate the subordinate:
  run: integrate side web
tools of a subordinate:
  unit: side/0
  ask: |
    relation-ids host
    relation-list -r 2
    goal-state --format json
    unit-get private-address

failure:
  run: config web 'script=relation-set -r 1 lost=yes; open-port 99; leader-set kept=yes; exit 1'
tools of a unit in error:
  unit: web/0
  ask: |
    status-get --include-data
    relation-get -r 1 - web/0
    opened-ports
    leader-get
resolved:
  run: resolved web/0
resolved without a retry:
  run: resolved web/0 --no-retry
recovery:
  run: config web --reset script

refresh:
  run: refresh db --path ./server-2.charm
  races: [gossip-relation-created]  # Juju often skips it.
new resource:
  run: attach-resource db notes=./second.txt

remove the leader:
  run: remove-unit db/0 --no-prompt
  awaits: [leader-elected]
  races: [is-leader]
tools of a new leader:
  unit: db/1
  ask: |
    is-leader
    leader-get
    relation-list -r ring:0
    relation-get -r ring:0 - db/0
    relation-get -r 1 --app - db
    status-get --application --include-data
    goal-state
    secret-set $(secret-ids) --rotate daily --description Changed
    secret-info-get --label login
    secret-get --label login
remove the relation:
  run: remove-relation web db
remove an application with a subordinate and storage:
  run: remove-application web --destroy-storage --no-prompt
  races: [is-leader, storage-list*, $JUJU_DEPARTING_UNIT]
remove the last application:
  run: remove-application db side --no-prompt
  races: [is-leader]
