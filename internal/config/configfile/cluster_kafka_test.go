package configfile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestKafkasCredentialsAreCheckedAndNeverQuoted(t *testing.T) {
	const (
		oauth    = "oauth: {token_url: 'https://login.example/t', client_id: a, client_secret: hush"
		registry = "registry: {url: 'https://registry.example', "
	)
	for kafka, want := range map[string]string{
		"sasl: oauthbearer, " + oauth + ", extensions: {logicalCluster: lkc-1}}": "<nil>",
		"sasl: aws-msk-iam": "<nil>",
		registry + "oauth: true, headers: {target-sr-cluster: a}}, " + oauth + "}": "<nil>",
		registry + "skip_schemas: [41, 89791762-2336-4186-9674-299b90a802e2]}":     "<nil>",

		"sasl: oauthbearer":                              "OAuth needs kafka.oauth.token_url",
		"sasl: aws-msk-iam, user: a, password: hush":     "takes no kafka.user",
		"sasl: plain, user: a":                           "go together",
		oauth + "}":                                      "nothing uses kafka.oauth",
		"oauth: {token_url: 'http://login.example'}":     "unencrypted",
		"registry: {url: 'https://a:hush@r.example'}":    "takes no user or password",
		"registry: {url: 'https://a.example,https://b'}": "takes one URL",
		"registry: {token: hush}":                        "need kafka.registry.url",
		registry + "password: hush}":                     "go together",
		registry + "user: a, password: hush, token: b}":  "set only one",
		registry + `headers: {a: "hush\n"}}`:             "a line of ASCII text",
		registry + "skip_schemas: [orders]}":             "ids or GUIDs",
	} {
		file := t.TempDir() + "/brisk.yaml"
		testenv.Must(t, os.WriteFile(file, []byte("kafka: {brokers: [k:9092], topic: orders, "+kafka+"}"), 0o600))
		settings, err := LoadServer(file, nil)
		if err == nil {
			err = settings.Cluster.Check()
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%s gives %s, and not %s", kafka, got, want)
		}
	}
	settings, err := LoadServer("", []string{
		"BRISK_KAFKA_REGISTRY_URL=https://r.example", "BRISK_KAFKA_REGISTRY_USER=a",
		"BRISK_KAFKA_REGISTRY_PASSWORD=hush",
	})
	testenv.Must(t, err)
	testenv.Same(t, settings.Cluster.Kafka.Registry.Password, "hush")
}
