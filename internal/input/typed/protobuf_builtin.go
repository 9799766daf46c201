package typed

import (
	"path"
	"strings"
)

// builtIn declares the files that a registry lets schemas import without a reference. A type that says nothing
// about an event has no fields here, so its content is passed over.
var builtIn = map[string]string{
	"confluent/meta.proto": `import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto":  `message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/types/decimal.proto": `import public "confluent/type/decimal.proto";`,
	"confluent/type/variant.proto":  `message Variant {}`,

	"google/type/money.proto":   `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/decimal.proto": `message Decimal { string value = 1; }`,
	"google/type/date.proto":    `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto": `message TimeOfDay {
		int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"google/type/postal_address.proto": `message PostalAddress {
		string region_code = 2; string postal_code = 4; string administrative_area = 6; string locality = 7; }`,
	"google/type/localized_text.proto": `message LocalizedText { string text = 1; string language_code = 2; }`,

	"google/type/calendar_period.proto": `enum CalendarPeriod { CALENDAR_PERIOD_UNSPECIFIED = 0; }`,
	"google/type/color.proto":           `message Color {}`,
	"google/type/datetime.proto":        `message DateTime {} message TimeZone {}`,
	"google/type/dayofweek.proto":       `enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; }`,
	"google/type/expr.proto":            `message Expr {}`,
	"google/type/fraction.proto":        `message Fraction {}`,
	"google/type/interval.proto":        `message Interval {}`,
	"google/type/latlng.proto":          `message LatLng {}`,
	"google/type/month.proto":           `enum Month { MONTH_UNSPECIFIED = 0; }`,
	"google/type/phone_number.proto":    `message PhoneNumber {}`,
	"google/type/quaternion.proto":      `message Quaternion {}`,
}

// builtInFile returns the text of one, whose package is named for its folder.
func builtInFile(name string) (text string, isFound bool) {
	body, isFound := builtIn[name]
	return `syntax = "proto3"; package ` + strings.ReplaceAll(path.Dir(name), "/", ".") + ";" + body, isFound
}
