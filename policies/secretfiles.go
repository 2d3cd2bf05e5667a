package policies

// SecretFilesData is the content of data/secretfiles.toml.
type SecretFilesData struct {
	Names SecretFileNames `toml:"names"`
	// Formats are in the order in which their names are tried.
	Formats []SecretFileFormat `toml:"format"`
	Content SecretFileContent  `toml:"content"`
	Words   SecretWords        `toml:"words"`
}

// SecretFileNames say how the name of a secret file may vary.
type SecretFileNames struct {
	// Ordinary holds patterns for names that are never those of secret files.
	Ordinary List `toml:"ordinary"`
	// Templates are the words that mark a file as an example.
	Templates List `toml:"templates"`
	// Copies and BinaryCopies are the endings that the name of a copy adds.
	Copies       List `toml:"copies"`
	BinaryCopies List `toml:"binary_copies"`
}

// A SecretFileFormat holds the patterns for the names of the files in one format.
type SecretFileFormat struct {
	Name  string
	Names List `toml:"names"`
}

// SecretFileContent tells what in a secret file is secret.
type SecretFileContent struct {
	// PublicLabels are those of PEM blocks that hold no secret. PublicStarts begin other files that hold none.
	PublicLabels List `toml:"public_labels"`
	PublicStarts List `toml:"public_starts"`
	// AccountFields end the names of the fields that hold an account's secret.
	AccountFields List `toml:"account_fields"`
	// Directives are whole lines that are harmless.
	Directives List `toml:"directives"`
	// ToolKeys are patterns for the keys that package managers need.
	ToolKeys List `toml:"tool_keys"`
}

// SecretWords tell harmless names, values and comments from others. Each entry holds several words.
type SecretWords struct {
	Booleans List `toml:"booleans"`
	// SecretNames mark a name as a secret's, unless its last word is among AboutNames.
	SecretNames List `toml:"secret_names"`
	AboutNames  List `toml:"about_names"`
	Values      List `toml:"values"`
	Regions     List `toml:"regions"`
	Zones       List `toml:"zones"`
	// Prose holds common words of comments, and ProseWarnings those that may come before a secret.
	Prose         List `toml:"prose"`
	ProseWarnings List `toml:"prose_warnings"`
}
