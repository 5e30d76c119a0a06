<fmiModelDescription fmiVersion="2.0" modelName="tyres" guid="{89d0fb00-de9f-5f68-87ba-7056789f95cf}" generationTool="shaftnet 0.1.0 (pythonfmu)" variableNamingConvention="flat"><CoSimulation modelIdentifier="tyres" canHandleVariableCommunicationStepSize="true" canNotUseMemoryManagementFunctions="true" canGetAndSetFMUstate="true" canSerializeFMUstate="true" /><ModelVariables>
<ScalarVariable name="only.load" valueReference="0" causality="input"><Real /></ScalarVariable>
<ScalarVariable name="only.groundGrip" valueReference="1" causality="input"><Real /></ScalarVariable>
<ScalarVariable name="only.groundSpeed" valueReference="2" causality="input"><Real /></ScalarVariable>
<ScalarVariable name="only.slipSpeed" valueReference="3" causality="input"><Real /></ScalarVariable>
<ScalarVariable name="only.sideSpeed" valueReference="4" causality="input"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.connected" valueReference="5" causality="output"><Boolean /></ScalarVariable>
<ScalarVariable name="tyres.only.slipStiffness" valueReference="6" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.corneringStiffness" valueReference="7" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.slipOffset" valueReference="8" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.sideSlipOffset" valueReference="9" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.limit" valueReference="10" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.rollingForce" valueReference="11" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.force" valueReference="12" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.sideForce" valueReference="13" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.slip" valueReference="14" causality="output"><Real /></ScalarVariable>
<ScalarVariable name="tyres.only.slipAngle" valueReference="15" causality="output"><Real /></ScalarVariable></ModelVariables></fmiModelDescription>
