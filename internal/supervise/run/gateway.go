package run

import (
	"cordon/internal/base/policy"
	"cordon/internal/supervise/broker"
)

// newBroker returns nil if there is no credential. Otherwise it has the command trust the broker.
func newBroker(spec *policy.View) (*broker.Broker, error) {
	if len(spec.Network.Credentials) == 0 {
		return nil, nil
	}
	credentials, err := broker.New(&spec.Network)
	if err == nil {
		spec.Trust(credentials.PEM())
	}
	return credentials, err
}
