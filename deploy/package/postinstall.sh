#!/bin/sh
set -eu
getent passwd brisk >/dev/null || adduser --quiet --system --group --home /var/lib/brisk --no-create-home brisk
[ -d /var/lib/brisk ] || install -d -m 700 -o brisk -g brisk /var/lib/brisk
# The config may have secrets, so only the server may read it.
[ ! -e /etc/brisk/brisk.yaml ] || chgrp brisk /etc/brisk/brisk.yaml
# An upgrade does not restart the server, since that may be the day of a sale.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
fi
