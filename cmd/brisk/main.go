// Brisk tells an online shop what is selling best.
package main

import (
	"os"
	_ "time/tzdata" // --timezone works on machines without a zone database

	"github.com/brisk/brisk/internal/cli"
)

func main() { os.Exit(cli.Main()) }
