vim.filetype.add({ extension = { mx = "mx" } })

vim.lsp.config("mx", {
  cmd = { "mx", "lsp" },
  filetypes = { "mx" },
  on_attach = function(_, buffer)
    vim.bo[buffer].commentstring = "# %s"
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
})
vim.lsp.enable("mx")
