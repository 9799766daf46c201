package configfile

// Setting describes one setting for the manual.
type Setting struct {
	Name string
	// Default is empty where there is none. Example then shows a value.
	Default string
	Example string
	About   string
}

// Settings returns them all, in the order of the file that brisk init writes.
func Settings() []Setting {
	described := make([]Setting, len(settings))
	for i, s := range settings {
		described[i] = Setting{Name: s.name, Default: s.preset, Example: s.example, About: s.about}
	}
	return described
}
