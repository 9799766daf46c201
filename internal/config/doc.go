// Package config has the settings of a server, as plain structs. The services and the stores import it, and it imports
// none of them. Package configfile fills the structs in.
package config
