package kafka

import (
	"context"
	"fmt"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/brisk/brisk/internal/base/login"
	"github.com/brisk/brisk/internal/config"
)

// mechanismOf returns nil without SASL. The client asks a mechanism for credentials with each connection,
// and again before the session that a broker has granted ends.
func mechanismOf(s *config.Kafka) (sasl.Mechanism, error) {
	switch s.SASL {
	case "plain":
		return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha512Mechanism(), nil
	case config.OAuthBearer:
		return oauthBearer(s)
	case config.MSKIAM:
		return mskIAM()
	}
	return nil, nil
}

func oauthBearer(s *config.Kafka) (sasl.Mechanism, error) {
	tokens, err := login.NewTokens("kafka.oauth", s.OAuth)
	if err != nil {
		return nil, err
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := tokens.Get(ctx)
		return oauth.Auth{Token: token, Extensions: s.Extensions}, err
	}), nil
}

// mskIAM takes credentials from the AWS SDK's usual sources, which renew those that expire.
func mskIAM() (sasl.Mechanism, error) {
	sdk, err := awsconfig.LoadDefaultConfig(context.Background())
	if err != nil {
		return nil, fmt.Errorf("kafka.sasl aws-msk-iam cannot load the AWS configuration: %w", err)
	}
	return aws.ManagedStreamingIAM(func(ctx context.Context) (aws.Auth, error) {
		found, err := sdk.Credentials.Retrieve(ctx)
		if err != nil {
			return aws.Auth{}, fmt.Errorf("kafka.sasl aws-msk-iam finds no AWS credentials; "+
				"give the machine a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID: %w", err)
		}
		return aws.Auth{
			AccessKey: found.AccessKeyID, SecretKey: found.SecretAccessKey, SessionToken: found.SessionToken,
			UserAgent: "brisk",
		}, nil
	}), nil
}
