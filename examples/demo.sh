#!/bin/sh
# Deploys a web service behind a proxy, and fetches a page through it. With `clean`, removes it.
# All that it makes is in a data folder of its own, and each run starts afresh.
set -eu

export GRIGRI_DATA="${XDG_DATA_HOME:-$HOME/.local/share}/grigri-demo"
export GRIGRI_CACHE="$GRIGRI_DATA/cache"
unset JUJU_MODEL JUJU_CONTROLLER

# Run on the proxy's machine, as only root's host can reach machines. They may have no curl.
FETCH='import urllib.request as web
direct = web.build_opener(web.ProxyHandler({}))
for _ in range(4):
    print(direct.open("http://127.0.0.1:8080").read().decode(), end="")'

fail() {
    echo "ERROR $1" >&2
    exit 2
}

# A word as it would be typed in a shell.
quote() {
    case $1 in
        *[!A-Za-z0-9_./:=-]*) printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")" ;;
        *) printf %s "$1" ;;
    esac
}

show() {
    printf '\n$'
    for word; do printf ' %s' "$(quote "$word")"; done
    printf '\n'
    "$@"
}

end_controllers() {
    for folder in "$GRIGRI_DATA"/controllers/*; do
        if [ -d "$folder" ]; then show grigri kill-controller --no-prompt "${folder##*/}"; fi
    done
}

demo() {
    end_controllers
    show grigri deploy ./examples/web
    show grigri deploy ./examples/proxy
    show grigri integrate proxy:backend web:website
    show grigri add-unit web
    show grigri wait
    show grigri status --relations
    show grigri exec --unit proxy/0 -- python3 -c "$FETCH"
    cat <<END

The proxy passed those four requests to the two web units in turn. To play on:

    export GRIGRI_DATA=$(quote "$GRIGRI_DATA") PATH=$(quote "${program%/*}"):"\$PATH"
    grigri config web greeting=Ahoy
    grigri add-unit web
    grigri wait && grigri status

To remove it all:

    make demo-clean
END
}

clean() {
    end_controllers
    rm -rf "$GRIGRI_DATA"
    echo "The demo is removed."
}

program=$(command -v grigri) || fail "cannot find grigri on PATH; run 'make demo'"
cd "$(dirname "$0")/.."
case $* in
    "") demo ;;
    clean) clean ;;
    *) fail "unknown argument $(quote "$*"); give none, or 'clean'" ;;
esac
