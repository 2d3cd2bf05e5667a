package policy

// NetworkFile is the built-in file that says how programs learn of the gateway and of the broker's certificate.
const NetworkFile = "data/network"
