package kafka

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/base/login"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func TestOAuthBearer(t *testing.T) {
	t.Parallel()
	servers := testenv.SharedServers(t)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(servers.KafkaCA), "keys.pem"))
	testenv.Must(t, err)
	key, err := jwt.ParseECPrivateKeyFromPEM(text)
	testenv.Must(t, err)
	var issued atomic.Int32
	// The endpoint makes the scope the token's audience.
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "secret" || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		issued.Add(1)
		const life = 5
		now := time.Now().Unix()
		claims := jwt.MapClaims{"sub": "brisk", "aud": r.FormValue("scope"), "iat": now, "exp": now + life}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(key) // the broker checks it
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": %d}`, token, life)
	}))
	defer endpoint.Close()
	clientWith := func(secret, scope string) *Client {
		return open(t, config.Kafka{
			Brokers: []string{servers.SecureKafka}, CA: servers.KafkaCA, SASL: config.OAuthBearer,
			OAuth:      login.OAuth{TokenURL: endpoint.URL, ClientID: "brisk", ClientSecret: secret, Scope: scope},
			Extensions: map[string]string{"logicalCluster": "lkc-1"},
		})
	}

	client := clientWith("secret", "brisk")
	testenv.Eventually(t, "a second token is taken", func() bool {
		// Unlike metadata, this is asked anew each time.
		_, err := client.admin.ListGroups(t.Context())
		return err == nil && issued.Load() >= 2
	})
	for want, refused := range map[string]*Client{
		"check kafka.oauth": clientWith("guess", "brisk"), "SASL_AUTHENTICATION_FAILED": clientWith("secret", "other"),
	} {
		_, _, err := refused.Describe(t.Context(), "none")
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Same(t, errors.Is(err, stored.ErrUnreachable), false)
	}
}

// MSK is hosted, so this checks what a broker would be sent against the SDK's own signer.
func TestMSKIAMSignsWithTheSDKsCredentials(t *testing.T) {
	credentials := aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "secret", SessionToken: "a+session/1"}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY": credentials.SecretAccessKey,
		"AWS_SESSION_TOKEN": credentials.SessionToken, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	settings := &config.Kafka{SASL: config.MSKIAM}
	testenv.Same(t, settings.UsesTLS(), true)
	mechanism, err := mechanismOf(settings)
	testenv.Must(t, err)
	testenv.Same(t, mechanism.Name(), "AWS_MSK_IAM")
	// The name is only signed. Nothing connects to it.
	const host = "b-1.shop.kafka.eu-west-1.amazonaws.com"
	_, message, err := mechanism.Authenticate(t.Context(), host+":9098")
	testenv.Must(t, err)
	sent := testenv.Decode[map[string]string](t, string(message))

	at, err := time.Parse("20060102T150405Z", sent["x-amz-date"])
	testenv.Must(t, err)
	link := &url.URL{Scheme: "kafka", Host: host, Path: "/", RawQuery: "Action=kafka-cluster:Connect&X-Amz-Expires=900"}
	request := &http.Request{Method: http.MethodGet, URL: link}
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), credentials, request,
		fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", "eu-west-1", at)
	testenv.Must(t, err)
	link, err = url.Parse(signed)
	testenv.Must(t, err)
	testenv.Same(t, sent["x-amz-signature"], link.Query().Get("X-Amz-Signature"))
}
