version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      # Closing what was only read loses nothing, and neither does a message that cannot be shown.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (*github.com/xuri/excelize/v2.File).Close
        - (*github.com/xuri/excelize/v2.Rows).Close
        - (github.com/parquet-go/parquet-go.Rows).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        pure:
          files:
            - "**/internal/{catalog,order}/*.go"
            - "**/internal/base/{decimal,duration,intern,parallel,prefetch,refusal,stored}/*.go"
            - "**/internal/ranking/{board,count,rank,run}/*.go"
            - "**/internal/trending/sketch/*.go"
            - "**/internal/sale/{draw,queue}/*.go"
            - "!$test"
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - container/heap$
            - context$
            - crypto/hmac$
            - crypto/sha256$
            - encoding/binary$
            - encoding/hex$
            - errors$
            - fmt$
            - io$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - regexp$
            - runtime$
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync
            - time$
            - unicode$
            - unicode/utf8$
            - unsafe$
            - github.com/go-json-experiment/json/v1$
            - github.com/zeebo/xxh3$
            - github.com/brisk/brisk/internal/catalog$
            - github.com/brisk/brisk/internal/base/decimal$
            - github.com/brisk/brisk/internal/base/duration$
            - github.com/brisk/brisk/internal/base/intern$
            - github.com/brisk/brisk/internal/order$
            - github.com/brisk/brisk/internal/base/parallel$
            - github.com/brisk/brisk/internal/base/prefetch$
            - github.com/brisk/brisk/internal/ranking/board$
            - github.com/brisk/brisk/internal/ranking/count$
            - github.com/brisk/brisk/internal/ranking/rank$
            - github.com/brisk/brisk/internal/sale/draw$
            - github.com/brisk/brisk/internal/base/refusal$
            - github.com/brisk/brisk/internal/base/stored$
            - github.com/brisk/brisk/internal/base/supervise$
        best-sellers:
          files:
            - "**/internal/ranking/**"
          deny:
            - pkg: github.com/brisk/brisk/internal/sale
              desc: best sellers and flash sales meet only in package server
        flash-sales:
          files:
            - "**/internal/{sale,outbox}/**"
            - "!$test"
          deny:
            - pkg: github.com/brisk/brisk/internal/ranking
              desc: best sellers and flash sales meet only in package server
        inward:
          files:
            - "**/internal/**"
            - "!**/internal/cli/**"
          deny:
            - pkg: github.com/brisk/brisk/internal/cli$
              desc: only the command line builds a server, and only main uses the command line
            - pkg: github.com/brisk/brisk/internal/server$
              desc: only the command line builds a server, and only main uses the command line
        services:
          files:
            - "**/internal/{ranking,sale,trending}/**"
            - "!$test"
          deny:
            - pkg: github.com/brisk/brisk/internal/storage/blob
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/datadir
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/kafka
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/memory
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/postgres
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/sqlite
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/sqlstore
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/storage/valkey
              desc: only package server wires stores to services
            - pkg: github.com/brisk/brisk/internal/api
              desc: a service knows nothing of HTTP
            - pkg: os$
              desc: a service keeps data only through its stores
        stores:
          files:
            - "**/internal/storage/{blob,kafka,memory,postgres,sqlite,sqlstore}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/brisk/brisk/internal/ranking
              desc: a store only keeps things
            - pkg: github.com/brisk/brisk/internal/sale$
              desc: a store only keeps things
        config:
          files:
            - "**/internal/config/*.go"
          deny:
            - pkg: github.com/brisk/brisk/internal/ranking$
              desc: the settings are plain values
            - pkg: github.com/brisk/brisk/internal/sale
              desc: the settings are plain values
            - pkg: github.com/brisk/brisk/internal/storage
              desc: the settings are plain values
            - pkg: github.com/brisk/brisk/internal/api
              desc: the settings are plain values
        client:
          files:
            - "**/internal/api/{client,types}/*.go"
          deny:
            - pkg: github.com/brisk/brisk/internal/api$
              desc: the client shares only the types with the server
            - pkg: github.com/brisk/brisk/internal/api/route
              desc: the client shares only the types with the server
        one-json-library:
          files:
            - "$all"
          deny:
            - pkg: encoding/json$
              desc: use github.com/go-json-experiment/json, or its package v1
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|Tick)$
          msg: the core takes the time as an argument
  exclusions:
    rules:
      - linters: [forbidigo]
        path: ^(bench|e2e|examples|internal/(api|cli|cluster/membership|server|tools|testenv))/|_test\.go$
      # Like a test file, the harness of the API's tests needs no comment on each helper.
      - linters: [revive]
        path: ^internal/api/apitest/
        text: ^exported
      # A name keeps its capital at the start of an error.
      - linters: [staticcheck]
        text: ^ST1005
        source: '\("(Shopify|Brisk)\b'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
