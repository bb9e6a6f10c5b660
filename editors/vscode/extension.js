const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("mx").get("path"), args: ["lsp"] };
  client = new LanguageClient("mx", "mx", server, { documentSelector: [{ language: "mx" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
