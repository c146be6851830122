#!/bin/sh
# Stands in for a real service and its init script: service.sh restart|stop|health
set -e

case $1 in
restart)
    sh "$0" stop
    . ./service.conf
    [ "$workers" -gt 0 ] || { echo "$name: workers must be at least 1" >&2; exit 1; }
    nohup sh "$0" serve >>service.log 2>&1 &
    ;;
serve)
    . ./service.conf
    echo "$name started with $workers workers"
    echo $$ >service.pid
    while [ "$(cat service.pid 2>/dev/null)" = $$ ]; do sleep 1; done
    ;;
stop)
    if sh "$0" health; then kill "$(cat service.pid)"; fi
    rm -f service.pid
    ;;
health)
    [ -s service.pid ] && kill -0 "$(cat service.pid)" 2>/dev/null
    ;;
esac
