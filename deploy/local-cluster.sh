#!/bin/sh
# Runs three servers on the stores that make cluster has started. Nothing is kept.
set -eu
: "${BRISK_TEST_POSTGRES:?run this with make cluster, which needs micromamba}"
folder=$(mktemp -d)
servers=
# Ctrl-C ends the stores too, so a clean stop could save no checkpoint.
trap 'kill -9 $servers 2>/dev/null || true; wait; rm -rf "$folder"' EXIT
trap 'trap "" INT TERM; exit 0' INT TERM

export BRISK_KAFKA_BROKERS="$BRISK_TEST_KAFKA" BRISK_POSTGRES_URL="$BRISK_TEST_POSTGRES" BRISK_VALKEY_URL="$BRISK_TEST_VALKEY" BRISK_ADMIN_TOKEN=only-for-trying-brisk
BRISK_BLOB=$(echo "$BRISK_TEST_S3" | sed 's/%s/cluster/')
# The example's orders are old.
export BRISK_BLOB BRISK_CLOCK=events
for port in 8081 8082 8083; do
  bin/brisk serve --listen "127.0.0.1:$port" --data "$folder/$port" >/dev/null &
  servers="$servers $!"
done

echo "Three servers are starting on http://127.0.0.1:8081, 8082 and 8083. In another shell:"
env | grep -E '^(AWS_ACCESS_KEY_ID|AWS_SECRET_ACCESS_KEY|BRISK_(KAFKA_BROKERS|KAFKA_TOPIC|POSTGRES_URL|VALKEY_URL|BLOB|CLOCK))=' | sed "s/=\(.*\)/='\1'/; s/^/  export /"
cat <<END
  export BRISK_TOKEN=$BRISK_ADMIN_TOKEN BRISK_SERVER=http://127.0.0.1:8081
  bin/brisk import examples/shop/orders.csv --catalog examples/shop/catalog.csv --categories examples/shop/categories.csv
  curl 'http://127.0.0.1:8083/v1/rankings/all?limit=3'
  bin/brisk doctor
END
wait
