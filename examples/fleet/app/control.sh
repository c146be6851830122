#!/bin/sh
# control.sh restart|stop. It needs no init system, so it also works in a container.
set -e
pidfile=/run/site.pid log=/var/log/site.log

start-stop-daemon --stop --oknodo --quiet --retry 10 --pidfile $pidfile --remove-pidfile
[ "$1" = restart ] || exit 0

start-stop-daemon --start --background --no-close --chuid site --make-pidfile --pidfile $pidfile \
    --exec /usr/bin/python3 -- -B /opt/site/server.py </dev/null >$log 2>&1
until grep -qx listening $log; do
    start-stop-daemon --status --pidfile $pidfile || { cat $log; exit 1; }
    sleep 0.1
done
