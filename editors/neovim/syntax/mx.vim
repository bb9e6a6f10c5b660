if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "mx"

syntax keyword mxKeyword and as break by continue else fn for if import in not or return while
syntax keyword mxConstant false none true
syntax match mxFunction /\<\K\k*\ze(/
syntax match mxNumber /\v(<\d[0-9_]*(\.\d[0-9_]*)?|\.@<!\.\d[0-9_]*)([eE][+-]?\d+)?/
syntax match mxComment /#.*/ contains=@Spell
syntax match mxEscape /\\\(u\x\{4}\|.\)/ contained
syntax match mxBrace /{{/ contained
syntax region mxString start=/"/ end=/"\|$/ contains=mxEscape
syntax region mxString matchgroup=mxString start=/\<f"/ end=/"\|$/ contains=mxEscape,mxBrace,mxField
syntax region mxField matchgroup=mxBrace start=/{{\@!/ end=/\(:[^]}"]*\)\=}\|$/ contained contains=TOP

highlight default link mxKeyword Keyword
highlight default link mxConstant Constant
highlight default link mxFunction Function
highlight default link mxNumber Number
highlight default link mxComment Comment
highlight default link mxString String
highlight default link mxEscape SpecialChar
highlight default link mxBrace SpecialChar
