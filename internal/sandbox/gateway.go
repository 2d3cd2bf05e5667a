package sandbox

import (
	"cordon/internal/broker"
	"cordon/internal/policy"
)

// newBroker returns nil if there is no credential. Otherwise it has the command trust the broker.
func newBroker(spec *policy.Spec) (*broker.Broker, error) {
	if len(spec.Network.Credentials) == 0 {
		return nil, nil
	}
	credentials, err := broker.New(&spec.Network)
	if err == nil {
		spec.Trust(credentials.PEM())
	}
	return credentials, err
}
