package configfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/web"
)

func plainText(text string) (string, error) { return text, nil }

func languageTag(text string) (string, error) {
	tag, err := language.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%q is not a language; write one such as en, de or pt-BR", text)
	}
	return tag.String(), nil
}

// upload reads a file now, so that the pages never wait for a disk.
func upload(isFit func(extension string) bool, field func(*loader) *config.Upload) setter {
	return func(s *loader, value *yaml.Node) error {
		return into(func(name string) (file config.Upload, _ error) {
			file.Extension = strings.ToLower(filepath.Ext(name))
			if !isFit(file.Extension) || strings.Contains(name, "://") {
				return file, errors.New(
					"takes a file on this machine: .svg, .png, .jpg or .webp for a logo, and .css for a style sheet")
			}
			err := readFile(s.resolve(name), func(content []byte) error {
				file.Content = content
				if len(content) > maxBytes {
					return errors.New("is larger than the limit of 1 MiB")
				}
				return nil
			})
			return file, err
		}, field)(s, value)
	}
}

func setStrings(s *loader, section *yaml.Node) error {
	s.API.Pages.Strings = map[string]string{}
	return eachSetting(section, func(key, value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
			return fmt.Errorf("%s takes text; put it in quotes if it has a comma, a # or braces", key.Value)
		}
		s.API.Pages.Strings[key.Value] = value.Value
		return web.CheckString(key.Value, value.Value)
	})
}
