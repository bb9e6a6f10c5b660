//! The stable codes. A released number never changes its meaning.

macro_rules! codes {
    ($($variant:ident $number:literal $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $(#[doc = $summary] $variant,)* }

        impl Code {
            const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn number(self) -> &'static str {
                match self { $(Code::$variant => $number,)* }
            }
        }
    };
}

codes! {
    BadToken "E0101" "A character, number or string that mx cannot read";
    Syntax "E0102" "Something other than what the grammar expects here";
    Unclosed "E0103" "A bracket or string that is never closed, or closed by the wrong bracket";
    Habit "E0104" "Another language's spelling";
    MissingComma "E0105" "Matrix entries without a comma between them";
    BadTarget "E0106" "Something that cannot be assigned to";
    Misplaced "E0107" "A statement outside the construct that it belongs in";
    BadFormat "E0108" "A format that does not exist, or does not fit its value";

    UnknownName "E0201" "A name that is not defined";
    Unset "E0202" "A variable read before it is set";
    UnknownField "E0203" "A field, item or module member that does not exist";
    Arguments "E0204" "A call with missing, extra or misnamed arguments";
    Duplicate "E0205" "A name defined twice";
    Import "E0206" "A module that is missing, or imports itself";
    GlobalWrite "E0207" "A function that changes a top-level variable";
    ScriptArgument "E0208" "A command-line argument that is missing, unknown or of the wrong type";

    Type "E0301" "A value of the wrong type";
    PathsDisagree "E0302" "Types that differ where paths meet";
    NotConstant "E0303" "An argument that must be known before the run";
    ElementType "E0304" "A value that does not fit a matrix's element type";
    Condition "E0305" "A condition that is not one bool";
    Structure "E0306" "Containers of different structure";
    Dropped "E0307" "A value that is computed and dropped";
    IndexForm "E0308" "An index of the wrong kind";
    Ambiguous "E0309" "Code that means something else in NumPy or MATLAB";
    NoneUsed "E0310" "`none` where a value is needed";

    Product "E0401" "A matrix product whose inner sizes differ";
    Broadcast "E0402" "Elementwise operands of different shapes";
    ColumnWithRow "E0403" "A column combined with a row";
    Reshape "E0404" "A reshape that changes the number of entries";
    UpdateShape "E0405" "An update whose right side does not fit its target";
    Join "E0406" "Blocks of a matrix literal that do not line up";
    Annotation "E0407" "A value that does not match its annotation";
    ArgumentShape "E0408" "An argument of the wrong shape";
    OutOfRange "E0409" "An index or slice out of range";

    Overflow "E0501" "An int that overflows";
    DivideByZero "E0502" "Integer division by zero";
    BadValue "E0503" "An argument outside the values that a function accepts";
    Singular "E0504" "A matrix that cannot be factorised as asked";
    Raised "E0505" "A failed `assert`, or a call of `error`";
    File "E0506" "A file that cannot be opened or written";
    FileContent "E0507" "A file whose content is malformed or ambiguous";
    Host "E0508" "An embedder's function that failed";
    Device "E0509" "A device that is missing, or cannot do what was asked";
    Ranks "E0510" "An MPI library that is missing, or ranks that disagree";

    NoDerivative "E0601" "An operation that has no derivative";
    GradInput "E0602" "A function or argument that cannot be differentiated";

    IrText "E0701" "A malformed instruction list";
    IrInvalid "E0702" "An instruction whose operands or types are wrong";

    Limit "E0801" "A stated limit on nesting or size";
    Recursion "E0802" "Recursion that is too deep";
    Memory "E0803" "More memory than is available";
    Interrupted "E0804" "A run that was interrupted";
    TimeLimit "E0805" "More time than an embedder allows";

    Internal "E0901" "A bug in mx";

    UnreadUpdate "W0001" "An update that is never read";
    NearlySingular "W0002" "A nearly singular matrix";
    SvdTranspose "W0003" "The third result of `svd` named as a transpose";
    NestedRows "W0004" "Rows written as nested lists, which join into one row";
    WillFail "W0005" "A shape or index that will fail in a loop, unless the run ends first";
    HostF64 "W0006" "Work that runs on the CPU because the device has no `f64`";
}

impl Code {
    pub fn is_about_shapes(self) -> bool {
        self.number().starts_with("E04")
    }

    pub fn from_number(number: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.number() == number)
    }
}
