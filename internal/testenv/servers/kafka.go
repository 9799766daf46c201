//go:build unix

package servers

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Broker is Apache Kafka, as one node.
// At Secure it takes TLS by the certificate in the file CA, and SASL for brisk with brisk-secret.
// It also takes OAuth tokens for the audience brisk, signed by the key in keys.pem beside that file.
type Broker struct {
	*Server
	Secure, CA string
}

// Kafka starts one.
func Kafka() (*Broker, error) {
	s, err := newServer("kafka")
	if err != nil {
		return nil, err
	}
	b := &Broker{s, "127.0.0.1:" + freePort(), s.file("ca.pem")}
	controller := "127.0.0.1:" + freePort()
	s.runAsKafka()
	certificate, key, err := selfSigned()
	if err == nil {
		err = s.writeKeySet(key)
	}
	const oauthClasses = "org.apache.kafka.common.security.oauthbearer"
	err = cmp.Or(err, s.write("ca.pem",
		certificate), s.write("keys.pem", key+certificate), s.write("config", fmt.Sprintf(`
		process.roles=broker,controller
		node.id=1
		controller.quorum.voters=1@%[3]s
		controller.listener.names=CONTROLLER
		listeners=PLAINTEXT://%[1]s,SASL_SSL://%[2]s,CONTROLLER://%[3]s
		listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
		log.dirs=%[4]s/data
		ssl.keystore.type=PEM
		ssl.keystore.location=%[4]s/keys.pem
		sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
		listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_brisk="brisk-secret";
		listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
		listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=%[5]s.OAuthBearerLoginModule required;
		listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class=%[5]s.OAuthBearerValidatorCallbackHandler
		listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000
		sasl.oauthbearer.jwks.endpoint.url=file:%[4]s/jwks.json
		sasl.oauthbearer.expected.audience=brisk
		sasl.oauthbearer.clock.skew.seconds=0
		num.partitions=4
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=2
		transaction.state.log.replication.factor=1
		transaction.state.log.min.isr=1
		group.initial.rebalance.delay.ms=0
		log.cleaner.dedupe.buffer.size=8388608`, s.Address, b.Secure, controller, s.folder, oauthClasses)))
	if err == nil {
		err = s.formatKafka("--add-scram", "SCRAM-SHA-512=[name=brisk,password=brisk-secret]")
	}
	b.Server, err = s.started(err)
	return b, err
}

// writeKeySet publishes the public half of a key, by which the broker checks tokens.
func (s *Server) writeKeySet(key string) error {
	private, err := jwt.ParseECPrivateKeyFromPEM([]byte(key))
	if err != nil {
		return err
	}
	point, err := private.PublicKey.Bytes()
	if err != nil {
		return err
	}
	encode := base64.RawURLEncoding.EncodeToString
	return s.write("jwks.json", fmt.Sprintf(`{"keys": [{"kty": "EC", "crv": "P-256", "x": %q, "y": %q}]}`,
		encode(point[1:33]), encode(point[33:])))
}

// java has Kafka and the server's own folder on its class path.
func (s *Server) java(args ...string) *exec.Cmd {
	flags := []string{
		"-Xmx768m", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file:" + s.file("jwks.json"),
		"-cp", installed("kafka", "*") + ":" + s.folder,
	}
	return exec.Command(Program("java"), append(flags, args...)...)
}

func (s *Server) formatKafka(args ...string) error {
	format := []string{"kafka.tools.StorageTool", "format", "-t", "YnJpc2stdGVzdC1rYWZrYQ", "-c", s.file("config")}
	return run(s.java(append(format, args...)...))
}

func (s *Server) runAsKafka() {
	s.URL = s.Address
	s.newCommand = func() *exec.Cmd { return s.java("kafka.Kafka", s.file("config")) }
	s.isReady = func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		client, _ := kgo.NewClient(kgo.SeedBrokers(s.Address), kgo.RequestRetries(0)) // the options are sound
		defer client.Close()
		brokers, _ := kadm.NewClient(client).ListBrokers(ctx)
		return slices.ContainsFunc(brokers, func(b kadm.BrokerDetail) bool { return fmt.Sprint(b.Port) == s.port() })
	}
}

func selfSigned() (certificate, key string, _ error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kafka"},
		NotAfter:    time.Now().AddDate(1, 0, 0),
		NotBefore:   time.Now().AddDate(0, 0, -1),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	encoded, failure := x509.MarshalPKCS8PrivateKey(private)
	asPEM := func(kind string, content []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
	}
	return asPEM("CERTIFICATE", signed), asPEM("PRIVATE KEY", encoded), cmp.Or(err, failure)
}
